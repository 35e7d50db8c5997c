"""What recording costs the program and its user."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import Job, cpu, interleave, median, ratio, seconds, table, wall

RECORD = ["arcprof", "record", "-o", "bench.arcprof"]
WORKLOADS = {"calls": [], "threads": [], "indirect": [], "sqlite": [], "lua": ["work.lua"]}
# The tracers would write tens of gigabytes, or take minutes, at the full sizes.
SMALLER = {"calls": ["6000000"], "threads": ["3000000"], "indirect": ["25600"], "sqlite": ["30000"]}
BRIEF = {"calls": ["30000000"], "indirect": ["64000"], "sqlite": ["25000"]}


def counting(rounds: int) -> None:
    def rows() -> Iterator[list[str]]:
        for name, arguments in WORKLOADS.items():
            counted = [f"./{name}-pg", *arguments]
            jobs = {
                "plain": Job([f"./{name}", *arguments]),
                "floor": Job(["LD_PRELOAD=./floor.so", *counted]),
                "arcprof": Job(counted, under=RECORD),
                "glibc": Job(counted),
            }
            costs = interleave(jobs, rounds, budget=12)
            yield [
                name,
                seconds(median(costs["plain"], cpu)),
                *(f"{ratio(costs[tool], costs['plain'], cpu):.2f}" for tool in ["glibc", "floor", "arcprof"]),
                *(f"{ratio(costs['arcprof'], costs[base], cpu):.2f}" for base in ["floor", "glibc"]),
            ]

    headings = ["Workload", "Plain", "glibc", "Floor", "arcprof", "arcprof / floor", "arcprof / glibc"]
    table("The program's CPU time, as a multiple of the plain build's", headings, rows())


def sampling(rounds: int) -> None:
    def rows() -> Iterator[list[str]]:
        for name in BRIEF:
            # Many short runs, because a machine's speed drifts by more than sampling costs.
            plain = [f"./{name}", *BRIEF[name]]
            jobs = {clock: Job(plain, under=[*RECORD, "--clock", clock]) for clock in ["cpu", "wall"]}
            costs = interleave({"plain": Job(plain), **jobs}, 10 * rounds)
            changes = [
                ratio(costs[clock], costs["plain"], figure) for clock in jobs for figure in [cpu, wall]
            ]
            yield [name, *(f"{100 * (change - 1):+.1f}%" for change in changes)]

    headings = ["Workload", "CPU clock: CPU time", "elapsed", "Wall clock: CPU time", "elapsed"]
    table("Sampling alone: change in the program's time", headings, rows())


def latency(rounds: int) -> None:
    short = interleave({"plain": Job(["true"]), "recorded": Job([*RECORD, "true"])}, 5 * rounds)
    sqlite = interleave({"recorded": Job(["./sqlite-pg"], under=RECORD)}, rounds)
    added = median(short["recorded"], wall) - median(short["plain"], wall)
    after = median(sqlite["recorded"], lambda cost: cost.after)
    rows = [["Added to `true`", seconds(added)], ["After sqlite-pg ends", seconds(after)]]
    table("The recorder's own time", ["", "Elapsed"], rows)


def peers(rounds: int) -> None:
    def rows() -> Iterator[list[str]]:
        for name, full_size in WORKLOADS.items():
            plain, counted = ([f"./{name}{suffix}", *SMALLER.get(name, full_size)] for suffix in ["", "-pg"])
            jobs = {
                "plain": Job(plain),
                "arcprof, -pg": Job([*RECORD, *counted]),
                "glibc": Job(counted),
                "uftrace": Job(["uftrace", "record", "--no-libcall", *counted]),
                "callgrind": Job(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", *plain]),
                "arcprof, plain": Job([*RECORD, *plain]),
                "perf": Job(["perf", "record", "-F250", "-N", "-ecpu-clock", "--call-graph=dwarf", *plain]),
                "gperftools": Job(["LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=gperftools.out", *plain]),
            }
            costs = interleave(jobs, rounds, budget=2)
            for trace in ["uftrace.data", "uftrace.data.old"]:
                shutil.rmtree(trace, ignore_errors=True)
            yield [name, *(seconds(median(costs[tool], wall)) for tool in jobs)]

    counters, samplers = ["arcprof, -pg", "glibc", "uftrace", "callgrind"], ["arcprof", "perf", "gperftools"]
    table("Elapsed time of the whole recording", ["Workload", "Plain", *counters, *samplers], rows())


def report(*operands: str) -> Any:
    return json.loads(subprocess.check_output(["arcprof", "report", "--format", "json", *operands]))


def own_calls(profile: Any, program: str) -> Counter[str]:
    """Calls made from within the program, which are the only ones that glibc counts."""
    calls: Counter[str] = Counter()
    for arc in profile["arcs"]:
        if profile["functions"][arc["caller_index"]]["module"] == program:
            calls[arc["callee"]] += arc["calls"] or 0
    return +calls


def agreement(_rounds: int) -> None:
    def rows() -> Iterator[list[str]]:
        for name in ["sqlite", "lua"]:
            program = f"{name}-pg"
            # Both programs hash addresses, so their counts repeat only if those do.
            command = ["setarch", "-R", f"./{program}", *WORKLOADS[name]]
            Job(command).run()
            Job(command, under=RECORD).run()
            profile = report("bench.arcprof")
            ours, theirs = own_calls(profile, program), own_calls(report(program, "gmon.out"), program)
            differing = sorted(function for function in ours | theirs if ours[function] != theirs[function])
            under_main = sum(row["total_percent"] for row in profile["functions"] if row["name"] == "main")
            yield [name, str(len(theirs)), ", ".join(differing) or "none", f"{under_main:.1f}%"]

    headings = ["Workload", "Functions called", "Counts that differ", "Time under `main`"]
    table("Agreement with glibc's gmon.out", headings, rows())


def soak(_rounds: int) -> None:
    cost = Job([*RECORD, "--clock", "wall", "./soak-pg", "600"]).run()
    size = Path("bench.arcprof").stat().st_size / 2**20
    row = [f"{report('bench.arcprof')['samples']:,}", f"{cost.peak_mb:.0f} MB", f"{size:.1f} MB"]
    table(
        "100 threads for ten minutes, on the wall clock", ["Samples", "Recorder's peak memory", "File"], [row]
    )
