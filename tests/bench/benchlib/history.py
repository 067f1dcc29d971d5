# SPDX-License-Identifier: GPL-3.0-or-later
"""A month of made-up history: the room that it takes, and what a report of it costs."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median

from .lab import Lab, megabytes, print_table, size_of

SOURCE = Path(__file__).resolve().parent.parent / "history.c"
RELEASE = "9f5eeae"  # it merged nothing
HOUR = 3600
DAY = 24 * HOUR
MONTH = 31 * DAY
MORE_HISTORY = 8


def _programs(lab: Lab) -> list[str]:
    compiler = lab.run("g++", "-print-prog-name=cc1plus")[1].strip()
    return [os.path.realpath(shutil.which(name) or name)
            for name in (compiler, sys.executable, "gzip", "node")]


def _build_release(lab: Lab) -> Path:
    """The same generator, with the store of the release."""
    tree = lab.scratch / "release"
    tree.mkdir()
    lab.run("git", "-C", SOURCE.parents[2], "archive", "-o", tree / "tar", RELEASE)
    lab.run("tar", "-C", tree, "-xf", tree / "tar")
    lab.run("cc", "-O2", "-D_GNU_SOURCE", "-DFORMAT_1", "-I", tree, "-ffunction-sections",
            "-Wl,--gc-sections", "-o", tree / "history", SOURCE, tree / "libop/image/identity.c",
            *tree.glob("libop/store/*.c"), *tree.glob("libutil/*.c"), "-lzstd", "-lxxhash", "-lelf")
    return tree / "history"


def _verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}"


def history(lab: Lab) -> None:
    """A month in the room that held an eighth of one, and reports of an hour, a day and all."""
    rate = max(round(140 * lab.seconds / 15), 1)
    work = [f"rate={rate}", "depth=6", *_programs(lab)]
    lab.run(_build_release(lab), "old", f"seconds={HOUR}", *work)
    old_days = MONTH / DAY / MORE_HISTORY
    room = round(size_of(lab.scratch / "old") * 24 * old_days)
    cost, output = lab.run(lab.build / "tests/bench/history", "new", f"seconds={MONTH}",
                           f"max-size={room}", *work)
    end = int(output.split("@")[1])
    report = ["opreport", "--session-dir=new"]
    kept = int(lab.run(*report, "-n", "--by=domain")[1].split()[0]) / rate / DAY
    print_table(f"History: {rate} samples a second, with --max-size={megabytes(room)}",
                ["", f"release {RELEASE}", "now", "target"], [
        ["Days that are kept", f"{old_days:.1f}", f"{kept:.1f} of {MONTH // DAY}",
         _verdict(f"{MORE_HISTORY} ×", kept >= MORE_HISTORY * old_days)],
        ["Room that they take", megabytes(room), megabytes(size_of(lab.scratch / "new")), ""],
        ["Peak memory of writing and merging", "", megabytes(cost.peak), ""],
    ])

    def seconds(length: int, ago: int = 0) -> float:
        spec = f"time:@{end - ago - length}..@{end - ago}"
        return median(lab.run(*report, "-l", spec)[0].seconds for _ in range(lab.rounds))

    hour = seconds(HOUR)

    def row(name: str, taken: float, most: int = 0) -> list[str]:
        return [name, f"{taken:.3f} s", f"{taken / hour:.1f} ×",
                _verdict(f"≤ {most} ×", taken <= most * hour) if most else ""]

    print_table(f"Reports of that history, median of {lab.rounds}",
                ["Flat report of", "CPU time", "of the last hour's", "target"], [
        row("the last hour, which is not merged yet", hour),
        row("the last day", seconds(DAY), 3),
        row("the month", seconds(MONTH), 10),
        row("an hour, two days ago", seconds(HOUR, 2 * DAY)),
    ])
