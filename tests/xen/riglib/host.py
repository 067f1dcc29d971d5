# SPDX-License-Identifier: GPL-3.0-or-later
"""Folders on the host, and the helpers that every part of the rig uses."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TOP_BUILDDIR") or SOURCE.parent.parent / "build").resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "domprof/rig-1"

# The running machine's state. It sees SHARE as /share and EXCHANGE as /exchange.
STATE = Path(os.environ.get("RIG_DIR") or BUILD / "rig").resolve()
SHARE = STATE / "share"
BOOT = STATE / "boot"
EXCHANGE = BOOT / "exchange"

# Debian keeps depmod and modprobe out of an ordinary user's PATH.
TOOL_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


class RigError(Exception):
    """A failure of the rig, as opposed to one of a command that it ran."""


def call(*argv: str | Path, cwd: Path | None = None) -> str:
    """Runs a program on the host and returns its output."""
    env = dict(os.environ, PATH=TOOL_PATH, LC_ALL="C")
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RigError(f"{' '.join(map(str, argv))} failed:\n{done.stderr}")
    return done.stdout


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Polls until the condition holds. False if the time ran out first."""
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited > seconds:
            return False
        time.sleep(0.01 if waited < 2 else 0.1)
    return True


def read_log(path: Path) -> str:
    """The file's text so far; empty if nothing has created it yet."""
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""


def log_tail(path: Path) -> str:
    """The end of a log, for an error message."""
    lines = [line for line in read_log(path).splitlines() if line]
    return "\n".join([f"--- end of {path}", *lines[-50:]])
