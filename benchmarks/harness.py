"""Timing processes, and stating each figure beside its target."""

import math
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path | int]
HDPS_DUCK = (sys.executable, "-m", "hdps_duck")
# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    """The median wall-clock seconds of a process, and its highest resident memory."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


@dataclass(frozen=True)
class Figure:
    """One line of the table. `met` is None for a figure without a target."""

    case: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass
class Bench:
    """One run of the benchmarks. Simulated data stay in `folder` for the next."""

    folder: Path
    repeats: int
    seed: int
    scale: float
    patience: float = math.inf  # the seconds after which a command is not repeated again
    _measured: dict[tuple[str, ...], Cost] = field(default_factory=dict)

    def size(self, patients: int) -> int:
        return round(patients * self.scale)

    def scratch(self, name: str) -> Path:
        path = self.folder / "scratch" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def measure(self, command: Command, *, clear: Path | None = None, repeats: int | None = None) -> Cost:
        """Time a command, deleting the folder `clear` before each repeat. No command is timed twice."""
        words = tuple(map(str, command))
        key = (*words, str(clear))
        if key not in self._measured:
            costs: list[Cost] = []
            while len(costs) < (repeats or self.repeats) and sum(c.seconds for c in costs) < self.patience:
                costs.append(_measure(words, clear))
            seconds = statistics.median(cost.seconds for cost in costs)
            self._measured[key] = Cost(seconds, max(cost.gigabytes for cost in costs))
        return self._measured[key]


def faster(case: str, ours: float, peer: float, times: float) -> Figure:
    """The figure for a target of so many times a peer's speed, from the seconds of each."""
    measured = f"{ours:.2f} s against {peer:.2f} s: {peer / ours:.1f} times as fast"
    return Figure(case, measured, f"{times:g} times as fast", peer / ours >= times)


def at_most(case: str, value: float, limit: float, unit: str = "") -> Figure:
    return Figure(case, f"{value:.3g} {unit}".strip(), f"at most {limit:g} {unit}".strip(), value <= limit)


def _measure(command: Sequence[str], clear: Path | None) -> Cost:
    if clear:
        shutil.rmtree(clear, ignore_errors=True)
    ended = subprocess.run([sys.executable, "-c", _LAUNCHER, *command], capture_output=True, check=False)
    if ended.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{ended.stderr.decode(errors='replace')[-3000:]}")
    seconds, peak = map(float, ended.stdout.split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)
