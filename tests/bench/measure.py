"""What one run of a compiler costs."""
import resource
import subprocess
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


def cpu_seconds(command: Command, repeats: int) -> float:
    """The least user plus system time among several runs."""
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(repeats):
        before = spent()
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
        times.append(spent() - before)
    return min(times)


def peak_mebibytes(command: Command) -> float:
    """Through GNU time, since a child of this process would inherit its high-water mark."""
    done = subprocess.run(["time", "--format=%M", *command], check=True, stderr=subprocess.PIPE, text=True)
    return int(done.stderr.split()[-1]) / 1024
