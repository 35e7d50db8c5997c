"""What analysis costs, beside GNU gprof and at ten times the size."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from measuring import Cost, Job, interleave, median, memory, seconds, table, wall


def gmon_file(program: str, name: str) -> str:
    if not Path(name).exists():
        Job([f"./{program}"]).run()
        os.rename("gmon.out", name)
    return name


def links(files: list[str], count: int, folder: str) -> list[str]:
    """`count` names for a few files, which keeps the folder small."""
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder)
    for number in range(count):
        os.link(files[number % len(files)], f"{folder}/{number}")
    return [f"{folder}/{number}" for number in range(count)]


def cells(costs: list[Cost]) -> list[str]:
    return [seconds(median(costs, wall)), f"{median(costs, memory):.1f} MB"]


def gprof(rounds: int) -> None:
    def operands(program: str) -> list[str]:
        return [program, gmon_file(program, f"{program}.gmon")]

    def rows() -> Iterator[list[str]]:
        many = links(
            [gmon_file("large10k-pg", f"run{number}.gmon") for number in range(10)], 1000, "gmon-files"
        )
        for name, arguments, with_gnu in [
            ("SQLite, `-b`", ["-b", *operands("sqlite-pg")], True),
            ("10,000 functions, `-b`", ["-b", *operands("large10k-pg")], True),
            ("100,000 functions, `-b`", ["-b", *operands("large100k-pg")], False),
            ("SQLite, `-b -l`", ["-b", "-l", *operands("sqlite-pg")], True),
            ("`-s` of 100 files, 10,000 functions", ["-s", "large10k-pg", *many[:100]], True),
            ("`-s` of 1,000 files, 10,000 functions", ["-s", "large10k-pg", *many], True),
        ]:
            jobs = {"ours": Job(["arcprof", "gprof", *arguments])}
            if with_gnu:
                jobs["gnu"] = Job(["gprof", *arguments])
            costs = interleave(jobs, rounds, budget=5)
            if with_gnu:
                factor = median(costs["gnu"], wall) / median(costs["ours"], wall)
                yield [name, *cells(costs["gnu"]), *cells(costs["ours"]), f"{factor:.1f} x"]
            else:
                yield [name, "not run", "", *cells(costs["ours"]), ""]

    table("`arcprof gprof`", ["Job", "GNU gprof", "peak", "arcprof", "peak", "Faster by"], rows())


def growth(rounds: int) -> None:
    def rank_files(count: int) -> list[str]:
        record = ["arcprof", "record", "-o", "ranks/%r"]
        shutil.rmtree("ranks", ignore_errors=True)
        os.mkdir("ranks")
        for rank in range(10):
            Job([f"OMPI_COMM_WORLD_RANK={rank}", *record, "./lua-pg", "work.lua"]).run()
        return links([f"ranks/{rank}" for rank in range(10)], count, "rank-files")

    def rows() -> Iterator[list[str]]:
        sizes = ["large10k", "large100k"]
        for size in sizes:
            Job(["arcprof", "record", "-o", f"{size}.arcprof", f"./{size}-pg"]).run()
        functions = "10,000 and 100,000 functions"
        ranks = rank_files(10000)
        for name, commands in {
            f"`report`, {functions}": [["report", f"{size}.arcprof"] for size in sizes],
            f"`report -f json`, {functions}": [["report", "-fjson", f"{size}.arcprof"] for size in sizes],
            f"`report -f html`, {functions}": [["report", "-fhtml", f"{size}.arcprof"] for size in sizes],
            f"`compare`, {functions}": [["compare", *[f"{size}.arcprof"] * 2] for size in sizes],
            f"`merge` of two, {functions}": [["merge", "-osum", *[f"{size}.arcprof"] * 2] for size in sizes],
            "`merge`, 1,000 and 10,000 files of Lua": [["merge", "-osum", *ranks[:n]] for n in [1000, 10000]],
        }.items():
            jobs = {str(index): Job(["arcprof", *command]) for index, command in enumerate(commands)}
            small, large = interleave(jobs, rounds, budget=2).values()
            yield [name, *cells(small), *cells(large), f"{median(large, wall) / median(small, wall):.1f} x"]

    table("Growth", ["Job", "Usual size", "peak", "Ten times", "peak", "Time grows"], rows())
