"""Running commands in turn, and printing tables of what they cost."""

import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# GNU gprof takes 16 GiB on some inputs.
MEMORY_CAP = 8 << 30


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_mb: float
    # Seconds from the command's end until the end of the tool that it ran under.
    after: float


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    # A profiler's command, whose own work is left out of the cost.
    under: Sequence[str] = ()

    def run(self) -> Cost:
        subprocess.run(
            [*self.under, "./measure", "cost.txt", *self.command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
        )
        finished = time.monotonic()
        cpu, wall, peak_kb, ended = map(float, Path("cost.txt").read_text().split())
        return Cost(cpu, wall, peak_kb / 1024, finished - ended)


def interleave(jobs: Mapping[str, Job], rounds: int, budget: float = 30) -> dict[str, list[Cost]]:
    """Runs each job in turn, again and again. A job that has used `budget` seconds sits out."""
    costs: dict[str, list[Cost]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if sum(cost.wall for cost in costs[name]) < budget:
                costs[name].append(job.run())
    return costs


def median(costs: Iterable[Cost], figure: Callable[[Cost], float]) -> float:
    return statistics.median(map(figure, costs))


def ratio(costs: Sequence[Cost], base: Sequence[Cost], figure: Callable[[Cost], float]) -> float:
    """The median ratio between runs of the same round, which a drift in speed affects alike."""
    return statistics.median(figure(a) / figure(b) for a, b in zip(costs, base, strict=False))


def cpu(cost: Cost) -> float:
    return cost.cpu


def wall(cost: Cost) -> float:
    return cost.wall


def memory(cost: Cost) -> float:
    return cost.peak_mb


def seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints each row as soon as it is measured."""
    print(f"\n{title}\n")
    for row in [headings, ["---"] * len(headings)]:
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
