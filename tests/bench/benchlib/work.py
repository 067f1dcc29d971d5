# SPDX-License-Identifier: GPL-3.0-or-later
"""The work that is profiled: g++, python, gzip and node, on every CPU."""

import itertools
import os
import random
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import Enum
from functools import cache
from pathlib import Path

from .lab import Command, Failure, Lab

SOURCES = Path(__file__).resolve().parent.parent / "work"
LIBRARIES = "libraries"  # in the scratch folder
CPUS = len(os.sched_getaffinity(0))


class Mix(Enum):
    """The compiler's file and flag, and gzip's level."""

    PLAIN = ("compile.cc", "-O2", "-9")
    REGEX = ("regex.cc", "-O1", "-1")


@cache
def _jobs(scratch: Path, mix: Mix) -> list[Command]:
    source, optimization, level = mix.value
    chance = random.Random(1)
    words = [f"{chance.getrandbits(32):x}" for _ in range(5000)]
    (scratch / "text").write_text(" ".join(chance.choices(words, k=700_000)))
    return [
        ["g++", optimization, "-S", "-o", "-", SOURCES / source],
        [sys.executable, SOURCES / "interpret.py"],
        ["env", f"LD_LIBRARY_PATH={scratch / LIBRARIES}", "gzip", level, "-c", scratch / "text"],
        ["node", SOURCES / "jit.js"],
    ]


def _finish(job: Command, deadline: float | None) -> bool:
    """Whether the job ended before the deadline."""
    with subprocess.Popen(job, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        ended = os.pidfd_open(process.pid)
        left = None if deadline is None else max(deadline - time.monotonic(), 0)
        in_time = bool(select.select([ended], [], [], left)[0])
        os.close(ended)
        if not in_time:
            os.killpg(process.pid, signal.SIGKILL)
    if in_time and process.returncode:
        raise Failure(f"{job[0]} failed")
    return in_time


def keep_busy(lab: Lab, seconds: float | None, mix: Mix = Mix.PLAIN) -> float:
    """Each CPU takes the jobs in turn, for that long or else once. Returns the mean time taken."""
    jobs = _jobs(lab.scratch, mix)
    start = time.monotonic()
    deadline = None if seconds is None else start + seconds

    def work(cpu: int) -> float:
        end = cpu + len(jobs) if deadline is None else None
        for job in itertools.islice(itertools.cycle(jobs), cpu, end):
            if not _finish(job, deadline):
                break
        return time.monotonic() - start

    with ThreadPoolExecutor(CPUS) as pool:
        return sum(pool.map(work, range(CPUS))) / CPUS


@contextmanager
def replaced_libc(lab: Lab) -> Iterator[int]:
    """While the block runs, gzip uses a libc of its own, which is then deleted. Gives its size.

    It is a byte longer than this machine's, so that no other program's libc can stand in for it.
    """
    maps = Path("/proc/self/maps").read_text().split()
    libc = Path(next(word for word in maps if word.endswith("/libc.so.6"))).read_bytes() + b"\0"
    private = lab.scratch / LIBRARIES / "libc.so.6"
    private.parent.mkdir(exist_ok=True)
    private.write_bytes(libc)
    try:
        yield len(libc)
    finally:
        private.unlink()
