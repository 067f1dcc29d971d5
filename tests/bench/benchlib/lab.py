# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs commands in a scratch folder, measures them, and prints tables."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class Failure(Exception):
    """A command did not do what the benchmark needs."""


@dataclass
class Cost:
    seconds: float = 0  # of CPU time, user and system
    peak: float = 0  # resident bytes


@dataclass
class Lab:
    build: Path
    scratch: Path
    seconds: float  # of each recording
    rounds: int
    perf: Command = ("perf",)  # what a command that begins with "perf" runs

    def __post_init__(self) -> None:
        self.errors = self.scratch / "stderr"
        self.environment = dict(os.environ, HOME=str(self.scratch), DEBUGINFOD_URLS="")
        self.environment["PATH"] = f"{self.build}/bin:{os.environ['PATH']}"

    def _measured(self, command: Command) -> Command:
        if command[0] == "perf":
            command = [*self.perf, *command[1:]]
        return [self.build / "tests/bench/measure", self.scratch / "cost", *command]

    def _cost(self) -> Cost:
        return Cost(*map(float, (self.scratch / "cost").read_text().split()))

    def _failure(self, command: Command) -> Failure:
        words = " ".join(map(str, command))
        return Failure(f"{words} failed:\n{self.errors.read_text(errors='replace')}")

    def run(self, *command: str | Path) -> tuple[Cost, str]:
        """Returns what the command cost, and what it printed."""
        with open(self.errors, "w") as errors:
            done = subprocess.run(self._measured(command), cwd=self.scratch, env=self.environment,
                                  stdout=subprocess.PIPE, stderr=errors, text=True,
                                  errors="replace")
        if done.returncode:
            raise self._failure(command)
        return self._cost(), done.stdout

    @contextmanager
    def recording(self, *recorder: str | Path) -> Iterator[Cost]:
        """Records while the block runs, and then fills in the recorder's cost.

        Its command is cat, whose echo shows that sampling is on, and which ends with its input.
        """
        cost = Cost()
        with open(self.errors, "w") as errors, subprocess.Popen(
                self._measured([*recorder, "cat"]), cwd=self.scratch, env=self.environment,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0) as process:
            assert process.stdin and process.stdout
            process.stdin.write(b"\n")
            if process.stdout.readline():
                yield cost
        if process.returncode:
            raise self._failure(recorder)
        vars(cost).update(vars(self._cost()))


def size_of(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(each.stat().st_size for each in files if each.is_file())


def megabytes(size: float) -> str:
    return f"{size / 1e6:.{2 if size < 1e7 else 1}f} MB"


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
