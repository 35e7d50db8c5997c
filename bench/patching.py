"""What `record --count` costs, beside the other ways to count calls."""

import os
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Job, cpu, interleave, median, ratio, seconds, table
from recording import RECORD, SMALLER, WORKLOADS, report

COUNT = [*RECORD, "--count"]


def own_cache() -> Path:
    """Keeps the benchmark's plans out of the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").absolute())
    return Path("cache")


def cost(rounds: int) -> None:
    def rows() -> Iterator[list[str]]:
        for name, arguments in WORKLOADS.items():
            plain, hooked = [f"./{name}", *arguments], [f"./{name}-pg", *arguments]
            jobs = {
                "plain": Job(plain),
                "count": Job(plain, under=COUNT),
                "both": Job(hooked, under=COUNT),
                "hooks": Job(hooked, under=RECORD),
            }
            costs = interleave(jobs, rounds)
            ratios = [f"{ratio(costs[tool], costs['plain'], cpu):.2f}" for tool in ["count", "both", "hooks"]]
            yield [name, seconds(median(costs["plain"], cpu)), *ratios]

    own_cache()
    headings = ["Workload", "Plain", "`--count`", "`-pg` with `--count`", "`-pg`"]
    table("The program's CPU time with its patching, as a multiple of the plain build's", headings, rows())


def total_cpu(job: Job) -> float:
    """Of the program and the tool together, since a tracer does much of its work in a process of its own."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [*job.under, *job.command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peers(_rounds: int) -> None:
    tools = {
        "uftrace `-P .`": ["uftrace", "record", "--no-libcall", "-P", "."],
        "callgrind": ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"],
    }

    def rows() -> Iterator[list[str]]:
        for name, full_size in WORKLOADS.items():
            command = [f"./{name}", *SMALLER.get(name, full_size)]
            plain = min(total_cpu(Job(command)) for _ in range(3))
            # The first run fills the cache of plans. The other tools are too slow to repeat.
            cells = [f"{min(total_cpu(Job(command, under=COUNT)) for _ in range(4)) / plain:.1f}"]
            for tool in tools.values():
                try:
                    cells.append(f"{total_cpu(Job(command, under=tool)) / plain:.1f}")
                except subprocess.CalledProcessError:
                    cells.append("failed")
            shutil.rmtree("uftrace.data", ignore_errors=True)
            yield [name, seconds(plain), *cells]

    own_cache()
    title = "Counting an unmodified build: CPU time of program and tool, as a multiple of the program's alone"
    table(title, ["Workload", "Plain", "`--count`", *tools], rows())


def start_up(rounds: int) -> None:
    """Node.js is the largest program at hand."""
    program = Path(shutil.which("node") or "node").resolve()
    # It is not the first program that the recorder starts, and some distributions keep its code in a library.
    command, count = [str(program), "--version"], [*COUNT, "--count-in", "*node"]

    def until_its_end(under: list[str]) -> float:
        """The recorder loads the program's plan before it starts it, so that is included."""
        started = time.monotonic()
        after = Job(command, under=under).run().after
        return time.monotonic() - started - after

    shutil.rmtree(own_cache(), ignore_errors=True)
    first = until_its_end(count)
    patched = report("bench.arcprof")["counted_modules"]
    assert any("node" in module for module in patched), "Node.js was not patched"
    pairs = [(until_its_end(count), until_its_end(RECORD)) for _ in range(rounds)]
    plain = statistics.median(pair[1] for pair in pairs)
    cached = statistics.median(counted - recorded for counted, recorded in pairs)
    row = [
        f"{program.name}, {program.stat().st_size / 2**20:.0f} MB",
        seconds(first - plain),
        seconds(cached),
    ]
    table(
        "How much later a program starts with `--count`",
        ["Program", "First time", "With a cached plan"],
        [row],
    )
