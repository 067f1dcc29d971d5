# SPDX-License-Identifier: GPL-3.0-or-later
"""A month of made-up history: the room that it takes, and what a report of it costs."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median

from .lab import Cost, Lab, megabytes, print_table, size_of

SOURCE = Path(__file__).resolve().parent.parent / "history.c"
RELEASE = "9f5eeae"  # it merged nothing
HOUR = 3600
DAY = 24 * HOUR
MONTH = 31 * DAY
MORE_HISTORY = 8
BUSY_TIME = 26 * HOUR
BUSY_RATE = 1400  # 1.4 CPUs at 1 kHz
OPREPORT = ["opreport", "--session-dir=new"]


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


def _append(lab: Lab, *knobs: str) -> tuple[Cost, int]:
    """Returns the cost, and the second at which the history now ends."""
    cost, output = lab.run(lab.build / "tests/bench/history", "new", "depth=6", *knobs,
                           *_programs(lab))
    return cost, int(output.split("@")[1])


def _room(lab: Lab, rate: int) -> None:
    lab.run(_build_release(lab), "old", f"seconds={HOUR}", f"rate={rate}", "depth=6",
            *_programs(lab))
    old_days = MONTH / DAY / MORE_HISTORY
    room = round(size_of(lab.scratch / "old") * 24 * old_days)
    _append(lab, f"seconds={MONTH}", f"ago={BUSY_TIME}", f"rate={rate}", f"max-size={room}")
    kept = int(lab.run(*OPREPORT, "-n", "--by=domain")[1].split()[0]) / rate / DAY
    rows = [
        ["Days that are kept", f"{old_days:.1f}", f"{kept:.1f} of {MONTH // DAY}",
         _verdict(f"≥ {MORE_HISTORY} ×", kept >= MORE_HISTORY * old_days)],
        ["Room that they take", megabytes(room), megabytes(size_of(lab.scratch / "new")), ""],
    ]
    print_table(f"A month of history: {rate} samples a second, with --max-size={megabytes(room)}",
                ["", f"release {RELEASE}", "now", "target"], rows)


def _reports(lab: Lab, rate: int) -> None:
    cost, end = _append(lab, f"seconds={BUSY_TIME}", f"rate={rate}")

    def measure(length: int, ago: int = 0) -> Cost:
        spec = f"time:@{end - ago - length}..@{end - ago}"
        costs = [lab.run(*OPREPORT, "-l", spec)[0] for _ in range(lab.rounds)]
        return Cost(median(each.seconds for each in costs), costs[0].peak)

    hour = measure(HOUR)

    def row(name: str, taken: Cost, most: int = 0) -> list[str]:
        ratio = taken.seconds / hour.seconds
        return [name, f"{taken.seconds:.2f} s", megabytes(taken.peak), f"{ratio:.1f} ×",
                _verdict(f"≤ {most} ×", ratio <= most) if most else ""]

    rows = [
        row("the last hour, which is not merged yet", hour),
        row("the last day", measure(DAY), 3),
        row("the last month", measure(MONTH), 10),
        row("an hour, half a day ago", measure(HOUR, DAY // 2)),
    ]
    print_table(f"… and then {BUSY_TIME // HOUR} hours at {rate} a second, median of {lab.rounds}",
                ["Flat report of", "CPU time", "peak memory", "of the last hour's", "target"], rows)
    print(f"\nWriting and merging those hours took at most {megabytes(cost.peak)} of memory.")


def history(lab: Lab) -> None:
    """A month in the room that held an eighth of one, and reports of an hour, a day and a month."""
    rate = max(round(BUSY_RATE * lab.seconds / 15), 10)
    # A whole month at the full rate would take hours to make up.
    _room(lab, rate // 10)
    _reports(lab, rate)
