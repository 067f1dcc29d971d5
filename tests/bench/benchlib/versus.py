# SPDX-License-Identifier: GPL-3.0-or-later
"""domprof and perf in turn, on the same work."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from .lab import Command, Cost, Failure, Lab, megabytes, print_table, size_of
from .work import Mix, keep_busy, replaced_libc

OPERF = ["operf", "--source=perf", "--session-dir=session", "--system-wide"]
OPREPORT = ["opreport", "--session-dir=session"]
PERF_RECORD = ["perf", "record", "--output=perf.data", "--all-cpus", "--event=cpu-clock"]
PERF_REPORT = ["perf", "report", "--input=perf.data", "--stdio"]
PERF_GRAPH = [*PERF_REPORT, "--no-inline"]
PERF_FLAT = [*PERF_REPORT, "--no-children", "--call-graph=none", "--sort=dso,symbol"]


@dataclass
class Run:
    record: Cost
    size: int
    captured: int  # how much of that is copies of binaries
    libc: int  # how much of those is the work's replaced libc
    samples: int
    reports: list[Cost]


def _run(lab: Lab, seconds: float, record: Command, *reports: Command,
         mix: Mix = Mix.PLAIN) -> Run:
    ours = record[0] == "operf"
    output = lab.scratch / ("session" if ours else "perf.data")
    shutil.rmtree(lab.scratch / "session", ignore_errors=True)
    (lab.scratch / "perf.data").unlink(missing_ok=True)
    with lab.recording(*record, "--verbose=all" if ours else "--") as cost, \
            replaced_libc(lab) as libc_size:
        keep_busy(lab, seconds, mix)
    count = re.search(r"(\d+) stored" if ours else r"\((\d+) samples\)", lab.errors.read_text())
    if not count and reports:
        raise Failure(f"{record[0]} did not say how many samples it took")
    binaries = output / "samples/current/binaries"
    libc = sum(map(size_of, binaries.glob(f"*-{libc_size}-*")))
    return Run(cost, size_of(output), size_of(binaries), libc,
               int(count[1]) if count else 0, [lab.run(*report)[0] for report in reports])


@dataclass
class Rounds:
    ours: list[Run]
    perfs: list[Run]

    def ratio(self, figure: Callable[[Run], float]) -> float:
        return median(figure(a) / figure(b) for a, b in zip(self.ours, self.perfs))

    def cells(self, figure: Callable[[Run], float], show: Callable[[float], str]) -> list[str]:
        return [show(median(map(figure, runs))) for runs in (self.perfs, self.ours)]

    def row(self, name: str, figure: Callable[[Run], float],
            show: Callable[[float], str]) -> list[str]:
        return [name, *self.cells(figure, show), f"{self.ratio(figure):.3g} ×"]


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s"


def _verdict(target: str, holds: bool) -> str:
    return f"{target}: {'met' if holds else '**missed**'}"


def _report_row(rounds: Rounds, name: str, which: int, speed: int, memory: float) -> list[str]:
    def time(run: Run) -> float:
        return run.reports[which].seconds

    def peak(run: Run) -> float:
        return run.reports[which].peak

    faster, share = 1 / rounds.ratio(time), rounds.ratio(peak)
    return [name, *map(", ".join, zip(rounds.cells(time, _seconds), rounds.cells(peak, megabytes))),
            f"{faster:.1f} × faster, {share:.2f} × the memory",
            _verdict(f"{speed} × faster, ≤ {memory} ×", faster >= speed and share <= memory)]


def _size_cells(rounds: Rounds, name: str, size: Callable[[Run], float], packed: int) -> list[str]:
    row = rounds.row(name, size, megabytes)
    row[1] += f" ({megabytes(packed)} with `-z`)"
    row[3] += f" ({median(map(size, rounds.ours)) / packed:.2f} × of `-z`)"
    return row


def _size_row(rounds: Rounds, name: str, size: Callable[[Run], float], packed: int,
              target: float) -> list[str]:
    return [*_size_cells(rounds, name, size, packed),
            _verdict(f"≤ {target} ×", rounds.ratio(size) <= target)]


def _compare(lab: Lab, mix: Mix) -> None:
    perf = [*PERF_RECORD, "--count=250000", "-g"]
    rounds = Rounds([], [])
    keep_busy(lab, None, mix)
    for _ in range(lab.rounds):
        rounds.ours.append(_run(lab, lab.seconds, [*OPERF, "--events=TIMER:250000", "-g"],
                                [*OPREPORT, "-l"], [*OPREPORT, "-c"], [*OPREPORT, "-c"], mix=mix))
        if not rounds.ours[-1].libc:
            raise Failure("the replaced libc was not captured; record for more --seconds")
        rounds.perfs.append(_run(lab, lab.seconds, perf, PERF_FLAT, PERF_REPORT, PERF_GRAPH,
                                 mix=mix))
    packed = _run(lab, lab.seconds, [*perf, "-z"], mix=mix).size
    print_table(
        f"Against perf, on the {mix.name.lower()} mix: {lab.seconds:g} s at 4 kHz with call "
        f"stacks, median of {lab.rounds}",
        ["", "perf", "domprof", "ratio", "target"], [
            [*rounds.row("Samples", lambda run: run.samples, "{:,.0f}".format), ""],
            [*rounds.row("Recorder's CPU time", lambda run: run.record.seconds, _seconds),
             _verdict("≤ 0.5 ×", rounds.ratio(lambda run: run.record.seconds) <= 0.5)],
            [*rounds.row("Recorder's peak memory", lambda run: run.record.peak, megabytes),
             _verdict("≤ 32 MB", median(run.record.peak for run in rounds.ours) <= 32e6)],
            _size_row(rounds, "Samples on disk", lambda run: run.size - run.captured, packed, 0.03),
            _size_row(rounds, "… with one replaced libc captured",
                      lambda run: run.size - run.captured + run.libc, packed, 0.1),
            [*_size_cells(rounds, "… with all that was captured", lambda run: run.size, packed),
             ""],
            _report_row(rounds, "Flat report by symbol", 0, 20, 1),
            _report_row(rounds, "Call-graph report", 1, 50, 0.25),
            _report_row(rounds, "… against `--no-inline`", 2, 50, 0.25),
        ])


def versus(lab: Lab) -> None:
    """Recording, size and reports, at 4 kHz with call stacks."""
    _compare(lab, Mix.PLAIN)


def regex(lab: Lab) -> None:
    """The same on a mix in which the compiler has the most to do."""
    _compare(lab, Mix.REGEX)


def dwarf(lab: Lab) -> None:
    """Stacks without frame pointers, from record to report."""
    seconds = lab.seconds / 5
    rounds = Rounds([], [])
    keep_busy(lab, None)
    for _ in range(lab.rounds):
        rounds.ours.append(_run(lab, seconds, [*OPERF, "--events=TIMER:1000000", "--unwind=dwarf"],
                                [*OPREPORT, "-c"]))
        rounds.perfs.append(_run(lab, seconds,
                                 [*PERF_RECORD, "--count=1000000", "--call-graph=dwarf,16384"],
                                 PERF_GRAPH))
    print_table(
        f"DWARF stacks: {seconds:g} s at 1 kHz, median of {lab.rounds}",
        ["", "perf", "domprof", "ratio"], [
            rounds.row("Samples", lambda run: run.samples, "{:,.0f}".format),
            rounds.row("Recorder's CPU time", lambda run: run.record.seconds, _seconds),
            rounds.row("Recorder's peak memory", lambda run: run.record.peak, megabytes),
            rounds.row("Size on disk", lambda run: run.size, megabytes),
            rounds.row("Call-graph report's CPU time", lambda run: run.reports[0].seconds,
                       _seconds),
            rounds.row("Both CPU times", lambda run: run.record.seconds + run.reports[0].seconds,
                       _seconds),
        ])
