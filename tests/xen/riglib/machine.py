# SPDX-License-Identifier: GPL-3.0-or-later
"""The machine's life, and running commands in its first kernel (dom0, under Xen).

A command is a folder in the exchange. Its name is sent through a serial port, the doorbell, to
serve.c, which writes the output beside the script and the status last.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import image, product, qemu
from .host import BOOT, EXCHANGE, SHARE, STATE, RigError, log_tail, read_log, wait_until
from .release import RELEASES, Release

TIMEOUT = 600.0

_MODEL = BOOT / "model"


class Result(NamedTuple):
    """What a command left."""

    status: int
    stdout: bytes
    stderr: bytes


def start(model: qemu.Model) -> None:
    """Boots the machine and installs the product. One of that model is kept, with its guests."""
    if qemu.is_running() and read_log(_MODEL).split() == list(model):
        qemu.set_paused(False)
    else:
        _boot(model)
    install()


def running_model() -> qemu.Model:
    """What start() booted."""
    qemu.require_running()
    words = read_log(_MODEL).split()
    if not words:
        raise RigError("the machine has not finished booting: use `rig start`")
    return qemu.Model(*words)


def running_release() -> Release:
    """Whose software the machine runs."""
    return RELEASES[running_model().xen]


def _boot(model: qemu.Model) -> None:
    qemu.terminate()
    shutil.rmtree(BOOT, ignore_errors=True)
    STATE.mkdir(parents=True, exist_ok=True)
    STATE.chmod(0o700)  # The monitor gives whoever reaches it our user's rights.
    SHARE.mkdir(exist_ok=True)
    (EXCHANGE / "consoles").mkdir(parents=True)
    image.dom0_initrd(RELEASES[model.xen], BOOT / "initrd")
    qemu.launch(model, BOOT / "initrd")
    ready = EXCHANGE / "ready"
    wait_until(lambda: ready.exists() or not qemu.is_running(), TIMEOUT)
    if not ready.exists():
        qemu.terminate()
        logs = log_tail(BOOT / "qemu.log"), log_tail(qemu.CONSOLE)
        raise RigError("\n".join([*logs, "the machine did not boot"]))
    _MODEL.write_text(" ".join(model))


def install() -> None:
    """Unpacks the product into the machine's memory, where no cache of a host file goes stale."""
    product.archive(running_release(), EXCHANGE / "product.tar", with_libraries=False)
    check("tar -C / --keep-directory-symlink -xmf /exchange/product.tar")


def run(script: str, timeout: float = TIMEOUT) -> Result:
    """Runs the script with sh. What it leaves in the background lives on."""
    qemu.require_running()
    if qemu.is_paused():
        raise RigError("the machine is paused: use `rig resume`")
    job = Path(tempfile.mkdtemp(dir=EXCHANGE, prefix="job-"))
    (job / "script").write_bytes(os.fsencode(script))
    qemu.DOORBELL.write_text(job.name + "\n")

    def finished() -> bool:
        return read_log(job / "status").endswith("\n")

    wait_until(lambda: finished() or not qemu.is_running(), timeout)
    if not finished():
        logs = [log_tail(log) for log in (qemu.CONSOLE, job / "stdout", job / "stderr")]
        cause = f"no end after {timeout:g} s" if qemu.is_running() else "the machine died"
        raise RigError("\n".join([*logs, f"{cause}: {script}"]))
    # The folder stays until the next boot: a background process may still write to it.
    status, stdout, stderr = ((job / name).read_bytes() for name in Result._fields)
    return Result(int(status), stdout, stderr)


def check(script: str) -> str:
    """Runs a script that must succeed, and returns its output."""
    result = run(script)
    if result.status:
        raise RigError(f"{script} failed:\n{result.stderr.decode(errors='replace')}")
    return result.stdout.decode(errors="replace")
