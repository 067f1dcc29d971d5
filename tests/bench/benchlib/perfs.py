# SPDX-License-Identifier: GPL-3.0-or-later
"""The perf that domprof is held against."""

import shutil
import sys
from pathlib import Path

from .lab import Command, Failure

DEBIAN_13 = "debian-13"


def _fetch_debian_13() -> Path:
    """A root with that perf and its libraries, in the Xen rig's cache. Nothing is installed."""
    sys.path.append(str(Path(__file__).resolve().parents[2] / "xen"))
    from riglib import apt, cache, host

    def fill(ret: Path) -> None:
        trixie = apt.for_suite("trixie", ret.with_name("apt"))
        trixie.unpack(["linux-perf"], ret, with_dependencies=True)

    try:
        return cache.part("perf-of-debian-13", fill)
    except host.RigError as error:
        raise Failure(f"cannot fetch Debian 13's perf: {error}") from None


def find_perf(choice: str) -> Command:
    """The words that start it. The choice is a program, or DEBIAN_13."""
    if choice == DEBIAN_13:
        root = _fetch_debian_13()
        libraries = root / "usr/lib/x86_64-linux-gnu"
        # Its own loader, so that the programs that it starts keep this machine's libraries.
        return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
                root / "usr/bin/perf"]
    found = shutil.which(choice)
    if not found:
        raise Failure(f"there is no {choice}: install linux-perf, or choose another with --perf")
    return [Path(found).absolute()]
