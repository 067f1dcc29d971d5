# SPDX-License-Identifier: GPL-3.0-or-later
"""The benchmark's command line."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from .always_on import churn, idle, slowdown
from .history import history
from .lab import Failure, Lab
from .perfs import DEBIAN_13, find_perf
from .replay import replay
from .trace import trace
from .versus import dwarf, regex, versus
from .waits import waits
from .work import CPUS

PARTS = {part.__name__: part
         for part in (versus, regex, dwarf, waits, slowdown, idle, churn, replay, history, trace)}


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="parts:\n" + "\n".join(f"  {name:10}{PARTS[name].__doc__}" for name in PARTS))
    parser.add_argument("--build", type=Path, default=Path.cwd(), help="the build tree")
    parser.add_argument("--seconds", type=float, default=15,
                        help="of each recording against perf (15); the other times follow it")
    parser.add_argument("--rounds", type=int, default=3, help="to take the median of (3)")
    parser.add_argument("--perf", default="perf", metavar="PROGRAM",
                        help=f"the perf to compare with; {DEBIAN_13} fetches that release's")
    parser.add_argument("parts", nargs="*", metavar="PART", help="the default is all")
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds < 1:
        parser.error("--seconds and --rounds must be positive")
    for name in set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {name}; choose from {', '.join(PARTS)}")
    return arguments


def _check_machine() -> None:
    packages = {"g++": "g++", "gzip": "gzip", "node": "nodejs"}
    missing = [package for command, package in packages.items() if not shutil.which(command)]
    if missing:
        raise Failure(f"install {' '.join(missing)} first")
    if os.geteuid():
        raise Failure("recording the whole system needs root")


def main() -> int:
    arguments = _parse()
    with tempfile.TemporaryDirectory(prefix="domprof-bench.") as scratch:
        lab = Lab(arguments.build.resolve(), Path(scratch), arguments.seconds, arguments.rounds)
        try:
            _check_machine()
            lab.perf = find_perf(arguments.perf)
            print(f"{CPUS} CPUs, Linux {platform.release()}, "
                  f"{lab.run('perf', '--version')[1].strip()}, "
                  f"load average {os.getloadavg()[0]:.1f} at the start.")
            for name in arguments.parts or PARTS:
                PARTS[name](lab)
        except Failure as failure:
            print(f"bench: {failure}", file=sys.stderr)
            return 1
    return 0
