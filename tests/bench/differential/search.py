"""Finds inputs under which a kernel finishes, writes something and runs as much of its code as can be managed.

Nothing here knows any kernel. It starts from plain guesses, grows a buffer when the kernel runs past its end, and then
changes a few inputs at a time, keeping what covers more instructions."""

import copy
import math
import random
import re
from collections.abc import Iterator
from pathlib import Path

from kernels import Kernel, Parameter
from launches import Launch, Outcome, Runner, contents, difference

STEP_LIMIT = 1_500_000
STEP_BUDGET = 60_000_000  # For the whole search of one kernel.
PATIENCE = 8  # Attempts without progress, for each input that can be changed.
FIRST_SIZE = 1 << 16
LARGEST_SIZE = 1 << 25
INTEGERS = [0, 0, 1, 1, 2, 3, 4, 8, 16, 32, 64, 64, 128, 256]
FLOAT_PATTERNS = ["positive:1", "signed:1", "positive:16", "signed:100"]
WORD_PATTERNS = [
    "upto:2",
    "upto:4",
    "upto:16",
    "index:2",
    "index:64",
    "all:0",
    "all:1",
    "all:8",
    "rising:1",
    "rising:5",
]
OTHER_PATTERNS = [
    *WORD_PATTERNS,
    "wide:4",
    "wide:64",
    "sparse:8",
    "sparse:64",
    "bytes:2",
    "bytes:3",
    "bytes:256",
    "bytes:256",
    "positive:1",
]
BLOCKS = [[64, 1, 1], [16, 8, 1], [256, 1, 1], [8, 8, 1], [16, 16, 1], [32, 1, 1]]
GROUPS = [[1, 1, 1], [2, 1, 1], [2, 2, 1]]


def is_float(parameter: Parameter) -> bool:
    return parameter.code in ("e", "f", "d")


def random_value(parameter: Parameter, rng: random.Random) -> int | str:
    if is_float(parameter):
        return rng.choice(FLOAT_PATTERNS)
    return rng.choice(INTEGERS) if parameter.kind == "value" else f"{rng.choice(OTHER_PATTERNS)}:{rng.randrange(16)}"


def mutate(kernel: Kernel, launch: Launch, rng: random.Random, changes: int) -> Launch:
    launch = copy.deepcopy(launch)
    choices = [i for i, parameter in enumerate(kernel.parameters) if parameter.kind in ("value", "buffer")]
    for index in rng.choices([*choices, -1], k=changes):
        if index >= 0:
            launch.values[index] = random_value(kernel.parameters[index], rng)
        elif not kernel.probed:  # A probe has a word for each work-item of one row.
            launch.block, launch.groups = list(kernel.block or rng.choice(BLOCKS)), rng.choice(GROUPS)
    return launch


def plain_guesses(kernel: Kernel) -> Iterator[Launch]:
    for number, pattern, block in (
        (64, "upto:4", 0),
        (32, "upto:16", 1),
        (4, "upto:2", 0),
        (1, "all:1", 0),
        (16, "wide:4", 0),
    ):
        values: list[int | str] = [
            "positive:1" if is_float(parameter) else number if parameter.kind == "value" else pattern
            for parameter in kernel.parameters
        ]
        shape = list(kernel.block or BLOCKS[0 if kernel.probed else block])
        yield Launch(shape, GROUPS[0], values, [FIRST_SIZE] * len(values))


class Search:
    def __init__(self, runner: Runner, code: Path, kernel: Kernel, audit: Path | None = None) -> None:
        self.runner, self.code, self.kernel, self.audit = runner, code, kernel, audit
        self.best: Launch | None = None
        self.best_score = 0.0
        self.deepest: Launch | None = None  # What ran the most code, even if it then faulted or wrote nothing.
        self.depth = 0
        self.steps = self.failures = 0
        self.reason = "it writes nothing"

    def run_growing(self, launch: Launch) -> Outcome:
        while True:
            outcome = self.runner.run(self.code, self.kernel, launch, STEP_LIMIT)
            self.steps += outcome.stats.get("instructions", 0)
            overrun = re.search(r"at offset (\d+) of argument (\d+), outside", outcome.error)
            if not overrun or int(overrun[1]) >= LARGEST_SIZE // 2:
                return outcome
            launch.sizes[int(overrun[2])] = min(2 << int(overrun[1]).bit_length(), LARGEST_SIZE)

    def variety(self, launch: Launch, outcome: Outcome) -> int:
        """How many different words the kernel left that its buffers didn't start with."""
        count = 0
        for index, data in outcome.written.items():
            before = contents(str(launch.values[index]), self.kernel.parameters[index].code, index, FIRST_SIZE)
            count += len(set(memoryview(data[:FIRST_SIZE]).cast("I")) - set(memoryview(before).cast("I")))
        return count

    def consider(self, launch: Launch) -> None:
        outcome = self.run_growing(launch)
        self.failures += 1
        if outcome.stats.get("distinct instructions", 0) > self.depth and "step limit" not in outcome.error:
            self.deepest, self.depth, self.failures = launch, outcome.stats["distinct instructions"], 0
        if outcome.error or not outcome.written:
            return
        # Code that ran is only tested if it shows in the results, so varied results count as well as coverage.
        score = outcome.stats["distinct instructions"] * (4 + math.log2(1 + min(self.variety(launch, outcome), 256)))
        if score <= 1.01 * self.best_score:
            return
        if self.audit and not passes_audit(self.runner, self.audit, self.kernel, launch):
            self.reason = "its behaviour is undefined for the inputs tried"
        elif is_repeatable(self.runner, self.code, self.kernel, launch, outcome):
            self.best, self.best_score, self.failures = launch, score, 0
        else:
            self.reason = "its results depend on the order of waves, or on uninitialised memory"

    def find(self) -> Launch | None:
        rng = random.Random(self.kernel.name)
        plain = list(plain_guesses(self.kernel))
        for launch in plain:
            self.consider(launch)
        inputs = 1 + sum(parameter.kind in ("value", "buffer") for parameter in self.kernel.parameters)
        while self.steps < STEP_BUDGET and self.failures < PATIENCE * inputs * (1 if self.best else 3):
            start = rng.choice([self.best, self.best, self.deepest, self.deepest, None])
            changes = rng.randint(1, 3 if start else inputs)
            self.consider(mutate(self.kernel, start or rng.choice(plain), rng, changes))
        return self.best


def passes_audit(runner: Runner, audit: Path, kernel: Kernel, launch: Launch) -> bool:
    """The audit's code is unoptimised, so that it makes every access that the IR has, and it checks its divisors."""
    return not runner.run(audit, kernel, launch, 100 * STEP_LIMIT).error


def is_repeatable(runner: Runner, code: Path, kernel: Kernel, launch: Launch, outcome: Outcome) -> bool:
    """Whether other junk, and the opposite order of waves, give the same results."""
    again = runner.run(code, kernel, launch, 4 * STEP_LIMIT, seed=1)
    return not again.error and not difference(kernel, launch, again, outcome)
