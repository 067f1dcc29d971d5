# SPDX-License-Identifier: GPL-3.0-or-later
"""The pipeline on made-up records of a host larger than this one."""

from datetime import datetime, timezone
from statistics import median

from .lab import Lab, megabytes, print_table, size_of

SLICE = 2_560_000  # samples: 256 CPUs at 1 kHz for 10 s
EPOCH = 1_700_000_000  # where replay.c lets its time begin
OPREPORT = ["opreport", "--session-dir=replay", "-l"]


def _replay(lab: Lab, name: str, rounds: int, *knobs: str) -> list[str]:
    runs = [lab.run(lab.build / "tests/bench/replay", "replay", *knobs) for _ in range(rounds)]
    samples = int(runs[0][1].split()[0])
    seconds = median(float(output.split()[1]) for _, output in runs)
    report = lab.run(*OPREPORT)[0]
    return [name, f"{samples / 1e6:.1f} M", f"{samples / seconds / 1e6:.2f} M",
            megabytes(runs[0][0].peak), megabytes(size_of(lab.scratch / "replay")),
            f"{report.seconds:.3f} s, {megabytes(report.peak)}"]


def _clock(seconds: int) -> str:
    return datetime.fromtimestamp(EPOCH + seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def replay(lab: Lab) -> None:
    """Throughput for 256 CPUs and 100 domains, growth at ten times, and a time query."""
    stacks = ("depth=16", f"samples={SLICE}")
    rows = [
        _replay(lab, "No call stacks", lab.rounds, f"samples={SLICE}"),
        _replay(lab, "Stacks of 16 frames", lab.rounds, *stacks),
        _replay(lab, "… each process with 15 stacks of its own", lab.rounds, *stacks,
                "programs=1000"),
        _replay(lab, "… 10 × the processes and their churn", 1, *stacks, "processes=10000",
                "churn=1000"),
        _replay(lab, "… 10 × the domains", 1, *stacks, "domains=1000"),
        _replay(lab, "… 10 × the distinct stacks", 1, *stacks, "stacks=200000"),
        _replay(lab, "… 10 × the samples", 1, *stacks, f"samples={10 * SLICE}"),
    ]
    print_table("Replay: 256 CPUs, 100 domains, 1,000 processes, 20,000 distinct stacks",
                ["", "samples", "samples a CPU second", "peak memory", "on disk", "flat report"],
                rows)

    def query(name: str, *spec: str) -> list[str]:
        seconds = median(lab.run(*OPREPORT, *spec)[0].seconds for _ in range(lab.rounds))
        return [name, f"{seconds:.3f} s"]

    _replay(lab, "", 1, "depth=16", "cpus=8", "churn=0", f"samples={8 * 1000 * 1000}")
    print_table("A `time:` query", ["Flat report of", "CPU time"], [
        query("all 100 slices"),
        query("10 of them", f"time:{_clock(500)}..{_clock(600)}"),
        query("1 of them", f"time:{_clock(500)}..{_clock(510)}"),
    ])
