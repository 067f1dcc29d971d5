# SPDX-License-Identifier: GPL-3.0-or-later
"""Guests. Each has a network link to dom0 alone, which carries its commands."""

import fcntl
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import cache, disk, image, machine, product, qemu
from .host import EXCHANGE, RigError, log_tail, read_log, wait_until

# The ports that root/guest/init serves.
_COMMAND_PORT = 1
_ARCHIVE_PORT = 2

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
        machine.check(f"xl destroy {guest.name}")
    with open(EXCHANGE / "initrd.lock", "wb") as lock:  # Guests may boot in parallel.
        fcntl.flock(lock, fcntl.LOCK_EX)
        initrd = EXCHANGE / f"{guest.kernel}.initrd"
        if not initrd.exists():
            image.guest_initrd(kernel, initrd)
    if guest.type == "hvm":
        image.boot_disk(kernel / "vmlinuz", initrd, _options(guest), _boot_disk(guest))
        # Large reads fail if they go from an uncached 9p file straight into a guest's memory.
        machine.check(f"cp /exchange/{_boot_disk(guest).name} /run")
    config.write_text(_config(guest, kernel))
    # Nested emulation, which PV guests do not use, now and then kills a booting guest.
    for _ in range(1 if guest.type == "pv" else _BOOT_ATTEMPTS):
        if _boot(guest.name):
            return
        print(log_tail(_console(guest.name)), file=sys.stderr)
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


def _console(name: str) -> Path:
    return EXCHANGE / f"consoles/guest-{name}.log"


def _exists(name: str) -> bool:
    return machine.run(f"xl domid {name}").status == 0


def _boot(name: str) -> bool:
    _console(name).write_bytes(b"")
    machine.check(f"xl create -q /exchange/{name}.cfg")
    deadline = time.monotonic() + machine.TIMEOUT
    while not wait_until(lambda: "rig: ready" in read_log(_console(name)), 10):
        if not _exists(name):
            return False
        if time.monotonic() > deadline:
            raise RigError(f"{log_tail(_console(name))}\nguest {name} did not finish booting")
    return True


def _connect(name: str, port: int) -> str:
    """A dom0 command that joins its input and output to a port of the guest."""
    return f'busybox nc "fe80::2%$(cat /run/vif-of-{name})" {port}'


def run(name: str, script: str, timeout: float = machine.TIMEOUT) -> machine.Result:
    """Runs the script in the guest, with BusyBox's sh."""
    relay = f"printf %s {shlex.quote(script)} | {_connect(name, _COMMAND_PORT)}"
    relayed = machine.run(relay, timeout)
    header, _, output = relayed.stdout.partition(b"\n")
    if not header:
        cause = relayed.stderr.decode(errors="replace")
        raise RigError(f"{log_tail(_console(name))}\n{cause}guest {name} does not answer")
    status, stdout_size = map(int, header.split())
    return machine.Result(status, output[:stdout_size], output[stdout_size:])


def plug_disk(name: str) -> None:
    """Gives the guest the disk of workloads as /dev/xvde, mounted at /disk, unless it has it."""
    if run(name, "[ -e /disk/bin ]").status == 0:
        return
    disk.prepare()
    machine.check(f"xl block-attach {name} {disk.SPECIFICATION}")
    result = run(name, "mount-disk")
    if result.status:
        raise RigError(f"guest {name} did not mount its disk: {result.stderr.decode()}")


def install(name: str) -> None:
    """Gives the guest the product and the shared libraries that it needs."""
    product.archive(machine.running_release(), EXCHANGE / f"{name}.tar", with_libraries=True)
    answer = machine.check(f"{_connect(name, _ARCHIVE_PORT)} </exchange/{name}.tar")
    if answer != "unpacked\n":
        raise RigError(f"guest {name} did not unpack the product: {answer}")
