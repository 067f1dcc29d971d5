# SPDX-License-Identifier: GPL-3.0-or-later
"""The machine's life."""

import contextlib
import shutil

from . import image, jobs, product, qemu, status
from .host import BOOT, EXCHANGE, SHARE, STATE, RigError, log_tail, read_log, wait_until
from .release import RELEASES, Release

_MODEL = BOOT / "model"


def start(model: qemu.Model) -> None:
    """Boots the machine and installs the product. One of that model is kept, with its guests."""
    if status.is_running() and read_log(_MODEL).split() == list(model):
        qemu.set_paused(False)
    else:
        _boot(model)
    install()


def running_model() -> qemu.Model:
    """What start() booted."""
    status.require_running()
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
    with contextlib.suppress(ConnectionError):  # If QEMU has died, its log says why.
        qemu.keep_cpus_apart()
    wait_until(lambda: ready.exists() or not status.is_running(), jobs.TIMEOUT)
    if not ready.exists():
        qemu.terminate()
        logs = log_tail(status.QEMU_LOG), log_tail(status.CONSOLE)
        raise RigError("\n".join([*logs, "the machine did not boot"]))
    _MODEL.write_text(" ".join(model))


def install() -> None:
    """Unpacks the product into the machine's memory, where no cache of a host file goes stale."""
    product.archive(running_release(), EXCHANGE / "product.tar", with_libraries=False)
    jobs.check("tar -C / --keep-directory-symlink -xmf /exchange/product.tar")
