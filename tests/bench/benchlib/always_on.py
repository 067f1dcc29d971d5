# SPDX-License-Identifier: GPL-3.0-or-later
"""What a daemon with the default settings costs the machine."""

import ctypes
import math
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev

from .lab import Failure, Lab, megabytes, print_table
from .versus import PERF_RECORD
from .work import CPUS, keep_busy


@dataclass
class Daemon:
    lab: Lab

    def tell(self, *words: str) -> None:
        self.lab.run("opcontrol", f"--session-dir={self.lab.scratch}/daemon", *words)

    def _pid(self) -> int:
        return int((self.lab.scratch / "daemon/lock").read_text())

    def _status(self, key: str) -> int:
        text = Path(f"/proc/{self._pid()}/status").read_text()
        found = re.search(rf"^{key}:\s*(\d+)", text, re.MULTILINE)
        assert found
        return int(found[1])

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self._pid(), ctypes.byref(clock)):
            raise Failure("the daemon has gone")
        return time.clock_gettime(clock.value)

    def wake_ups(self) -> int:
        return self._status("voluntary_ctxt_switches")

    def resident(self) -> int:
        return self._status("VmRSS") * 1024


@contextmanager
def _paused_daemon(lab: Lab) -> Iterator[Daemon]:
    daemon = Daemon(lab)
    daemon.tell("--start-daemon", "--source=perf")
    try:
        yield daemon
    finally:
        daemon.tell("--shutdown")


def _interrupted_share(seconds: float) -> float:
    """How much of its time a spinning thread loses in gaps as short as an interrupt."""
    lost, last = 0, time.perf_counter_ns()
    end = last + seconds * 1e9
    while last < end:
        now = time.perf_counter_ns()
        if 1_000 < now - last < 200_000:
            lost += now - last
        last = now
    return lost / (seconds * 1e9)


def _mean_and_error(shares: list[float]) -> str:
    return f"{mean(shares):+.2%} ± {2 * stdev(shares) / len(shares) ** 0.5:.2%}"


def slowdown(lab: Lab) -> None:
    """The same work with sampling on and off."""
    slowdowns, interrupts, perfs, own, sampled = [], [], [], 0.0, 0.0
    keep_busy(lab, None)
    with_stacks = []
    with _paused_daemon(lab) as daemon:
        for pair in range(max(round(lab.seconds), 2)):
            taken, lost = {}, {}
            for action in ("--start", "--stop")[::-1 if pair % 2 else 1]:
                daemon.tell(action)
                before = daemon.cpu_seconds()
                taken[action] = keep_busy(lab, None)
                own += daemon.cpu_seconds() - before
                lost[action] = _interrupted_share(0.5)
            sampled += taken["--start"]
            # Noise would push a mean of plain ratios upwards.
            slowdowns.append(math.log(taken["--start"] / taken["--stop"]))
            interrupts.append(lost["--start"] - lost["--stop"])
            daemon.tell("--stop")
            with lab.recording(*PERF_RECORD, "--count=1000000", "--no-buildid", "--"):
                perfs.append(_interrupted_share(0.5) - lost["--stop"])
            with lab.recording("operf", "--source=perf", "--session-dir=stacks", "--callgraph",
                               f"--pid={os.getpid()}"):
                with_stacks.append(_interrupted_share(0.5) - lost["--stop"])
    print_table(f"Slowdown at the default rate: {len(slowdowns)} pairs", ["", "measured"], [
        ["Time for the work", _mean_and_error(slowdowns)],
        ["Time that a spinning thread loses to interrupts", _mean_and_error(interrupts)],
        ["… under `perf record` at the same rate", _mean_and_error(perfs)],
        ["… under `operf -g`, which copies its stack", _mean_and_error(with_stacks)],
        ["The daemon's share of all CPU time", f"{own / sampled / CPUS:.2%}"],
    ])


def idle(lab: Lab) -> None:
    """Wake-ups on a machine with nothing to do."""
    rows = []
    with _paused_daemon(lab) as daemon:
        for state, action, seconds in (("Sampling", "--start", lab.seconds),
                                       ("Paused", "--stop", lab.seconds / 3)):
            daemon.tell(action)
            time.sleep(lab.seconds / 5)  # for it to see that the machine has gone quiet
            wake_ups, cpu = daemon.wake_ups(), daemon.cpu_seconds()
            time.sleep(seconds)
            rows.append([state, f"{(daemon.wake_ups() - wake_ups) / seconds:.1f}",
                         f"{(daemon.cpu_seconds() - cpu) / seconds * 1e3:.2f} ms"])
    print_table("An idle machine", ["Daemon", "wake-ups a second", "CPU time a second"], rows)


def churn(lab: Lab) -> None:
    """Memory while short processes come and go."""
    rows, processes, start = [], 0, time.monotonic()
    with _paused_daemon(lab) as daemon:
        daemon.tell("--start")
        for step in range(1, 5):
            while time.monotonic() < start + step * lab.seconds * 2 / 3:
                subprocess.run(["xargs", "-n1", f"-P{CPUS}", "true"], input=b"x\n" * 200,
                               check=True)
                processes += 200
            rows.append([f"{time.monotonic() - start:.0f} s", f"{processes:,}",
                         megabytes(daemon.resident())])
    print_table("Process churn", ["After", "processes", "daemon's memory"], rows)
