# SPDX-License-Identifier: GPL-3.0-or-later
"""Guests. Each has a network link to dom0 alone, which carries its commands."""

import fcntl
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import cache, disk, image, jobs, machine, product, qemu
from .host import EXCHANGE, RigError, log_tail, read_log, wait_until
from .status import guest_console

TYPES = ["pv", "pvh", "hvm", "pvshim"]

_BOOT_ATTEMPTS = 3
# Guests get a fifth of their timer interrupts. Each costs much emulated time in Xen, and QEMU now
# and then delivers one twice to an HVM or PVH guest, which is fatal in user mode.
_KERNEL_OPTIONS = f"console=hvc0 8250.nr_uarts=0 xen_timer_slop=20000000 {qemu.LINUX_OPTIONS}"


@dataclass
class Guest:
    """What to boot."""

    type: str
    name: str
    vcpus: int
    kernel: str
    pti: bool = False
    btf: bool = True


def start(guest: Guest) -> None:
    """Returns when the guest takes commands. One that runs as described already is kept."""
    kernel = machine.running_release().kernel(guest.kernel)
    config = EXCHANGE / f"{guest.name}.cfg"
    if _exists(guest.name):
        if read_log(config) == _config(guest, kernel):
            return
        jobs.check(f"xl destroy {guest.name}")
    with open(EXCHANGE / "initrd.lock", "wb") as lock:  # Guests may boot in parallel.
        fcntl.flock(lock, fcntl.LOCK_EX)
        initrd = EXCHANGE / f"{guest.kernel}.initrd"
        if not initrd.exists():
            image.guest_initrd(kernel, initrd)
    if guest.type == "hvm":
        image.boot_disk(kernel / "vmlinuz", initrd, _options(guest), _boot_disk(guest))
        # Large reads fail if they go from an uncached 9p file straight into a guest's memory.
        jobs.check(f"cp /exchange/{_boot_disk(guest).name} /run")
    config.write_text(_config(guest, kernel))
    # Nested emulation, which PV guests do not use, now and then kills a booting guest.
    for _ in range(1 if guest.type == "pv" else _BOOT_ATTEMPTS):
        if _boot(guest.name):
            return
        print(log_tail(guest_console(guest.name)), file=sys.stderr)
    raise RigError(f"guest {guest.name} died while it booted")


def _config(guest: Guest, kernel: Path) -> str:
    disks = []
    settings: dict[str, object] = {
        "name": guest.name,
        "type": guest.type,
        "vcpus": guest.vcpus,
        "memory": 320,
        "vif": ["type=vif,script=rig-vif"],
        "tsc_mode": "native",  # Emulated RDTSC crashes HVM guests.
        "on_crash": "destroy",
        "on_reboot": "destroy",
    }
    if guest.type == "hvm":
        # Only a compressed kernel moves itself, so only these guests get KASLR.
        disks.append(f"vdev=xvda,backendtype=qdisk,target=/run/{_boot_disk(guest).name}")
        settings |= {
            "hdtype": "ahci",
            "vga": "none",
            "vnc": 0,
            "device_model_override": "/usr/libexec/xen-qemu-system-i386",
        }
    else:
        folder = kernel if guest.btf else cache.without_btf(kernel)
        settings |= {
            "kernel": str(cache.inside(folder / "vmlinux")),
            "ramdisk": f"/exchange/{guest.kernel}.initrd",
            "extra": _options(guest),
        }
    if guest.type == "pvshim":
        # The shim is a second Xen, which runs as a PVH guest and has the PV guest inside it.
        # It needs an aligned block of 128 MB that is free, to load the kernel into.
        settings |= {"type": "pvh", "memory": 448, "pvshim": 1, "pvshim_extra": qemu.XEN_OPTIONS}
    settings["disk"] = disks
    return "".join(f"{key} = {value!r}\n" for key, value in settings.items())


def _options(guest: Guest) -> str:
    # Since Linux 6.7, mitigations=off overrules pti=on.
    return _KERNEL_OPTIONS + (" mitigations=auto pti=on" if guest.pti else "")


def _boot_disk(guest: Guest) -> Path:
    return EXCHANGE / f"{guest.name}-{guest.kernel}{'-pti' if guest.pti else ''}.disk"


def _exists(name: str) -> bool:
    return jobs.run(f"xl domid {name}").status == 0


def _boot(name: str) -> bool:
    guest_console(name).write_bytes(b"")
    jobs.check(f"xl create -q /exchange/{name}.cfg")
    deadline = time.monotonic() + jobs.TIMEOUT
    while not wait_until(lambda: "rig: ready" in read_log(guest_console(name)), 10):
        if not _exists(name):
            return False
        if time.monotonic() > deadline:
            raise RigError(f"{log_tail(guest_console(name))}\nguest {name} did not finish booting")
    return True


def plug_disk(name: str) -> None:
    """Gives the guest the disk of workloads as /dev/xvde, mounted at /disk, unless it has it."""
    if jobs.run_in(name, "[ -e /disk/bin ]").status == 0:
        return
    disk.prepare()
    jobs.check(f"xl block-attach {name} {disk.SPECIFICATION}")
    result = jobs.run_in(name, "mount-disk")
    if result.status:
        raise RigError(f"guest {name} did not mount its disk: {result.stderr.decode()}")


def install(name: str) -> None:
    """Gives the guest the product and the shared libraries that it needs."""
    product.archive(machine.running_release(), EXCHANGE / f"{name}.tar", with_libraries=True)
    # nc reads a kilobyte at a time, which is slow from the uncached exchange.
    in_memory = f"cp /exchange/{name}.tar /tmp && exec </tmp/{name}.tar && rm /tmp/{name}.tar"
    answer = jobs.check(f"{in_memory} && {jobs.connect(name, jobs.ARCHIVE_PORT)}")
    if answer != "unpacked\n":
        raise RigError(f"guest {name} did not unpack the product: {answer}")
