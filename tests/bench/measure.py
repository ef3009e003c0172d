"""What one run of a compiler costs."""
import ctypes
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "docs/examples"))
from compile import Options, Output

Command = Sequence[str | Path]
ASSEMBLY, CODE_OBJECT = 0, 2
ROUNDS = 5


def cpu_seconds(command: Command, repeats: int, patience: float = float("inf")) -> float:
    """The least user plus system time among several runs. They stop early once they have taken `patience` seconds."""
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        before = spent()
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
        times.append(spent() - before)
    return min(times)


def peak_mebibytes(command: Command) -> float:
    """Through GNU time, since a child of this process would inherit its high-water mark."""
    done = subprocess.run(["time", "--format=%M", *command], check=True, stderr=subprocess.PIPE, text=True)
    return int(done.stderr.split()[-1]) / 1024


def library_seconds(library: Path, cpu: str, output_format: int, sources: list[Path]) -> list[float]:
    """Each file's least time in one context. The files take turns, so that no call finds its own data in the cache."""
    amdcc = ctypes.CDLL(str(library.resolve()))
    amdcc.amdcc_context_create.restype = ctypes.c_void_p
    context, output = ctypes.c_void_p(amdcc.amdcc_context_create(None)), Output()
    options = Options(cpu=cpu.encode(), format=output_format)

    def call(source: Path) -> float:
        text = source.read_bytes() + b"\0"
        start = time.process_time()
        if amdcc.amdcc_compile_text(context, text, ctypes.c_size_t(len(text)), ctypes.byref(options),
                                    ctypes.byref(output)):
            sys.exit(f"amdcc refuses {source}")
        return time.process_time() - start

    rounds = [[call(source) for source in sources] for _ in range(ROUNDS)]
    amdcc.amdcc_context_destroy(context)
    return [min(times) for times in zip(*rounds, strict=True)]
