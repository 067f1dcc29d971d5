# SPDX-License-Identifier: GPL-3.0-or-later
"""The xentrace source on a made-up trace, beside xenalyze."""

import os
import shutil
from pathlib import Path
from statistics import median

from .lab import Cost, Failure, Lab, megabytes, print_table

RECORDS = 30_000_000


def _find_xenalyze() -> str | Path:
    """Debian 12 has none, but the Xen rig's Debian 13 does."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    in_rig = next(cache.glob("domprof/*/debian-13-*/root/usr/bin/xenalyze"), None)
    found = shutil.which("xenalyze") or in_rig
    if not found:
        raise Failure("install xenalyze, or run `tests/xen/rig fetch --xen=4.20`")
    return found


def trace(lab: Lab) -> None:
    """Xen's trace of 64 CPUs and 100 guests, against xenalyze's summary."""
    bench, xenalyze = lab.build / "tests/bench/trace", _find_xenalyze()
    costs: dict[str, list[Cost]] = {"recorded": [], "reported": [], "xenalyze --summary": []}
    lab.run(bench, "write", "trace", str(RECORDS))
    for _ in range(lab.rounds):
        cost, status = lab.run(bench, "replay", "trace", "traced")
        costs["recorded"].append(cost)
        costs["reported"].append(lab.run("opreport", "--session-dir=traced",
                                         "--by=domain,reason,behind")[0])
        costs["xenalyze --summary"].append(lab.run(xenalyze, "--summary", "trace")[0])
    records = int(status.split()[1])
    size = megabytes((lab.scratch / "trace").stat().st_size)
    (lab.scratch / "trace").unlink()

    def row(name: str) -> list[str]:
        seconds = median(cost.seconds for cost in costs[name])
        rate = "" if name == "reported" else f"{records / seconds / 1e6:.1f} M"
        return [name, f"{seconds:.2f} s", rate, megabytes(median(c.peak for c in costs[name]))]

    print_table(f"Xen's trace: {records / 1e6:.1f} million records, {size}",
                ["", "CPU time", "records a CPU second", "peak memory"], map(row, costs))
