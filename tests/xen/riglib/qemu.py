# SPDX-License-Identifier: GPL-3.0-or-later
"""The QEMU process: its command line, its monitor, and the NMIs injected through that."""

import contextlib
import fcntl
import json
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .host import BOOT, CACHE, EXCHANGE, SHARE, SOURCE, RigError
from .host import call, read_log, wait_until
from .jobs import DOORBELL
from .release import RELEASES
from .status import ALIVE, CONSOLE, PAUSED, QEMU_LOG, is_running, require_running

# xenoprof accepts family 10h. Emulated RDTSCP crashes HVM guests, and MWAIT crashes Xen.
_CPU = "Opteron_G3,+svm,+npt,+ssse3,+sse4.1,+sse4.2,+popcnt,-rdtscp,-monitor,-misalignsse"
# None of this changes what a profiler sees; each saves emulated time.
XEN_OPTIONS = "spec-ctrl=no xpti=0 bootscrub=off"
LINUX_OPTIONS = (
    "quiet mitigations=off cryptomgr.notests init_on_alloc=0 no_timer_check"
    " pci=noearly pci=lastbus=0 i8042.nokbd i8042.noaux"
)
# QEMU translates a library anew for each address that it is loaded at, so random addresses double
# the cost of starting a process. The rest shortens page faults and system calls, after each of
# which QEMU has to find all of a PV domain's code again.
_DOM0_OPTIONS = (
    "console=hvc0 panic=-1 norandmaps cgroup_disable=memory psi=0 lsm=capability audit=0"
    f" randomize_kstack_offset=off hardened_usercopy=off {LINUX_OPTIONS}"
)
# A PVH dom0 needs an IOMMU, and hangs on a virtio device that bypasses it.
_IOMMU = [
    ("-machine", "q35"),
    ("-device", "amd-iommu"),
    ("-global", "virtio-pci.disable-legacy=on"),
    ("-global", "virtio-device.iommu_platform=on"),
]

_NMI_WANTED = BOOT / "nmi-wanted"
_NMI_COUNT = BOOT / "nmi-count"

_Monitor = Callable[[str], Any]


class Model(NamedTuple):
    """What to boot."""

    flavour: str  # xen, zen or linux
    xen: str  # A key of RELEASES.
    dom0: str  # pv or pvh


def launch(model: Model, initrd: Path) -> None:
    """Starts QEMU, which outlives this process."""
    for end in DOORBELL, DOORBELL.with_suffix(".out"):
        os.mkfifo(end)
    options = [
        ("-accel", "tcg,thread=multi"),
        *(_IOMMU if model.dom0 == "pvh" else []),
        ("-cpu", _CPU + (",family=23" if model.flavour == "zen" else "")),
        ("-smp", "2"),
        ("-display", "none"),
        ("-serial", f"file:{CONSOLE.name}"),
        ("-qmp", "unix:control,server=on,wait=off"),
        ("-qmp", "unix:nmi,server=on,wait=off"),
        ("-chardev", f"pipe,id=doorbell,path={DOORBELL.stem}"),
        ("-device", "virtio-serial,max_ports=2"),
        ("-device", "virtserialport,chardev=doorbell,nr=1"),
        _export(RELEASES[model.xen].root() / "usr", "usr", writable=False),
        _export(CACHE, "cache", writable=False),
        _export(SHARE, "share", writable=True),
        _export(EXCHANGE, "exchange", writable=True),
        *_boot_options(model, initrd),
    ]
    words = [word for option in options for word in option]
    flags = "-O1", "-D_GNU_SOURCE", "-shared", "-fPIC"
    call("gcc", *flags, "-o", BOOT / "mend-qemu.so", SOURCE / "mend-qemu.c")
    # QEMU inherits this lock, so that it is held exactly as long as QEMU lives.
    with open(ALIVE, "wb") as alive, open(QEMU_LOG, "wb") as log:
        fcntl.flock(alive, fcntl.LOCK_EX)
        subprocess.Popen(
            ["qemu-system-x86_64", "-nodefaults", "-no-reboot", *words],
            cwd=BOOT,
            env=dict(os.environ, LD_PRELOAD="./mend-qemu.so"),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[alive.fileno()],
            # Not a new session: Linux may share the CPUs evenly among sessions, and then our work
            # at idle priority would not give way to QEMU.
            process_group=0,
        )


def _export(folder: Path, tag: str, writable: bool) -> tuple[str, str]:
    path = str(folder).replace(",", ",,")
    spec = f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap"
    return "-virtfs", spec if writable else spec + ",readonly=on"


def _boot_options(model: Model, initrd: Path) -> list[tuple[str, str]]:
    release = RELEASES[model.xen]
    kernel = release.kernel(release.linux)
    if model.flavour == "linux":
        return [
            ("-m", "1024"),
            ("-kernel", str(kernel / "vmlinuz")),
            ("-append", f"console=ttyS0 panic=-1 {LINUX_OPTIONS}"),
            ("-initrd", initrd.name),
        ]
    # A multiboot module's path cannot hold a space.
    (BOOT / "vmlinux").symlink_to(kernel / "vmlinux")
    (BOOT / "xen").symlink_to(release.hypervisor() / "xen")
    dom0 = f"dom0={model.dom0} dom0_mem=1024M,max:1024M"
    return [
        ("-m", "3400"),
        ("-kernel", "xen"),
        ("-append", f"console=com1 {dom0} nmi=ignore {XEN_OPTIONS}"),
        ("-initrd", f"vmlinux {_DOM0_OPTIONS},{initrd.name}"),
    ]


def keep_cpus_apart() -> None:
    """Gives each emulated CPU half of the host's.

    One spins while it waits for the other, which wastes a whole time slice if they share a CPU.
    """
    allowed = sorted(os.sched_getaffinity(0))
    # QEMU makes the second monitor's socket once it listens on the first.
    wait_until(lambda: (BOOT / "nmi").exists() or not is_running(), 60)
    with _monitor("control") as execute:
        for first, cpu in enumerate(execute("query-cpus-fast")):
            os.sched_setaffinity(cpu["thread-id"], allowed[first::2] or allowed)


def set_paused(paused: bool) -> None:
    """Stops or restarts the CPUs, and the machine's clocks with them."""
    with _monitor("control") as execute:
        execute("stop" if paused else "cont")
    if paused:
        PAUSED.touch()
    else:
        PAUSED.unlink(missing_ok=True)


def terminate() -> None:
    """Returns when QEMU has gone."""
    if not is_running():
        return
    with contextlib.suppress(ConnectionError), _monitor("control") as execute:
        execute("quit")
    if not wait_until(lambda: not is_running(), 60):
        raise RigError("QEMU does not exit")


def start_nmis(hertz: float) -> None:
    """QEMU has no counters: NMIs from a background process stand in for their overflow."""
    require_running()
    stop_nmis()
    _NMI_WANTED.touch()
    if os.fork() == 0:
        try:
            os.setsid()
            os.closerange(0, os.sysconf("SC_OPEN_MAX"))  # Nobody may wait for our output.
            _inject_nmis(hertz)
        finally:
            os._exit(0)


def stop_nmis() -> int:
    """Returns, once the last one is out, how many NMIs were injected since start_nmis()."""
    if not _NMI_WANTED.exists():
        return 0
    _NMI_WANTED.unlink()
    if not wait_until(lambda: read_log(_NMI_COUNT).endswith("\n"), 60):
        raise RigError("the NMI injector does not answer")
    count = int(_NMI_COUNT.read_text())
    _NMI_COUNT.unlink()
    return count


def _inject_nmis(hertz: float) -> None:
    count = 0
    with contextlib.suppress(ConnectionError), _monitor("nmi") as execute:
        while _NMI_WANTED.exists():
            if PAUSED.exists():
                time.sleep(0.5)
                continue
            # mend-qemu.c has QEMU refuse while the counters are stopped.
            with contextlib.suppress(RigError):
                execute("inject-nmi")
                count += 1
            time.sleep(random.uniform(0.5, 1.5) / hertz)  # Never in step with a workload.
    _NMI_COUNT.write_text(f"{count}\n")


@contextlib.contextmanager
def _monitor(name: str) -> Iterator[_Monitor]:
    require_running()
    with socket.socket(socket.AF_UNIX) as connection:
        with contextlib.chdir(BOOT):  # A socket's path may be only 107 bytes long.
            connection.connect(name)
        replies = connection.makefile("rb")

        def execute(command: str) -> Any:
            connection.sendall(json.dumps({"execute": command}).encode() + b"\n")
            for reply in map(json.loads, replies):
                if "error" in reply:
                    raise RigError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
            raise ConnectionError("QEMU closed its monitor")

        execute("qmp_capabilities")
        yield execute
