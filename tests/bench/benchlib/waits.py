# SPDX-License-Identifier: GPL-3.0-or-later
"""What recording waits costs beside perf."""

import re
import shutil
from dataclasses import dataclass
from statistics import median

from .lab import Command, Cost, Lab, megabytes, print_table, size_of
from .versus import OPERF, OPREPORT, PERF_RECORD
from .work import SOURCES

TOP = SOURCES.parents[2]
PERF_SWITCHES = [*PERF_RECORD, "--count=1000000", "--event=context-switches/period=1/",
                 "--switch-events", "--no-buildid"]
RECORDERS: dict[str, Command] = {
    "domprof, `fp`": [*OPERF, "--wait", "--unwind=fp"],
    "perf, `fp`": [*PERF_SWITCHES, "-g", "--"],
    "domprof, `dwarf`": [*OPERF, "--wait"],
    "perf, `dwarf`": [*PERF_SWITCHES, "--call-graph=dwarf,16384", "--"],
}


@dataclass
class Storm:
    rate: float  # switches a second
    share: float  # of the slower of the two short waits, by the workload's clocks


@dataclass
class Run:
    storm: Storm
    cost: Cost
    size: int
    lost: str
    share: float | None  # by the profile


def _storm(lab: Lab, seconds: float) -> Storm:
    lines = lab.run(lab.scratch / "waiter", "storm", str(seconds))[1].splitlines()
    told = {name: float(value) for name, value in map(str.split, lines)}
    return Storm(told["switches"] / seconds,
                 told["ask_slow"] / (told["ask_slow"] + told["ask_quick"]))


def _run(lab: Lab, seconds: float, recorder: Command) -> Run:
    with lab.recording(*recorder) as cost:
        storm = _storm(lab, seconds)
    if recorder[0] == "perf":
        size = size_of(lab.scratch / "perf.data")
        stats = lab.run("perf", "report", "--input=perf.data", "--stats")[1]
        (lab.scratch / "perf.data").unlink()
        return Run(storm, cost, size, "some" if "LOST" in stats else "none", None)
    table = lab.run(*OPREPORT, "--by=function", "--total", "--format=csv", "event:WAIT",
                    "process:waiter", "--include-symbols=ask_quick,ask_slow")[1]
    lost = re.search(r"\d+ records of switches were lost", lab.errors.read_text())
    waited = {row[6]: float(row[5]) for row in (line.split(",") for line in table.split()[1:])}
    size = sum(map(size_of, (lab.scratch / "session/samples/current").glob("*.seg")))
    shutil.rmtree(lab.scratch / "session")
    return Run(storm, cost, size, "some" if lost else "none",
               waited["ask_slow"] / sum(waited.values()))


def _row(name: str, runs: list[Run]) -> list[str]:
    errors = [run.share - run.storm.share for run in runs if run.share is not None]
    return [name, f"{median(run.storm.rate for run in runs):,.0f}",
            f"{median(run.cost.seconds for run in runs):.2f} s",
            megabytes(median(run.cost.peak for run in runs)),
            megabytes(median(run.size for run in runs)), max(run.lost for run in runs),
            f"{100 * median(errors):+.1f} points" if errors else ""]


def waits(lab: Lab) -> None:
    """A storm of switches, with the stack of each."""
    seconds = lab.seconds / 5
    alone = []
    runs: dict[str, list[Run]] = {name: [] for name in RECORDERS}
    lab.run("gcc", "-O1", "-fno-omit-frame-pointer", "-D_GNU_SOURCE=", f"-I{TOP}", "-pthread",
            "-o", "waiter", TOP / "tests/workloads/waiter.c")
    for _ in range(lab.rounds):
        alone.append(_storm(lab, seconds).rate)
        for name, recorder in RECORDERS.items():
            runs[name].append(_run(lab, seconds, recorder))
    print_table(f"Waits: {seconds:g} s of switches, median of {lab.rounds}",
                ["", "switches a second", "recorder's CPU time", "peak memory", "on disk",
                 "losses", "error of a share"],
                [["No profiler", f"{median(alone):,.0f}", *[""] * 5],
                 *(_row(name, each) for name, each in runs.items())])
