"""The benchmark's command line. bench/run prepares the workloads and starts it."""

import argparse
import os

import analysis
import patching
import recording

TABLES = {
    "agreement": recording.agreement,
    "counting": recording.counting,
    "count": patching.cost,
    "count-peers": patching.peers,
    "count-start": patching.start_up,
    "sampling": recording.sampling,
    "latency": recording.latency,
    "peers": recording.peers,
    "gprof": analysis.gprof,
    "growth": analysis.growth,
    "soak": recording.soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("folder", help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=9, help="runs of each command")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; default: all")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table called {unknown.pop()}")
    os.chdir(arguments.folder)
    for name in arguments.tables or TABLES:
        TABLES[name](arguments.rounds)


if __name__ == "__main__":
    main()
