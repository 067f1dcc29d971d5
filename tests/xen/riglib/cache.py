# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's Xen and kernels, unpacked and never installed, so that no boot loader is touched.

Each part is a folder of the cache, which the machine sees as /rig.
"""

import fcntl
import gzip
import lzma
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from .host import CACHE, RigError, call

XEN_VERSION = "4.17"
XEN_PACKAGES = [
    f"xen-hypervisor-{XEN_VERSION}-amd64",
    f"xen-hypervisor-{XEN_VERSION}-amd64-dbg",
    f"xen-utils-{XEN_VERSION}",
    "xenstore-utils",
    "qemu-system-xen",
    "seabios",
]
HOST_KERNEL = "6.1"
KERNEL_PACKAGES = {HOST_KERNEL: "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
GUEST_MODULES = ["xen-privcmd", "xenfs", "xen-netfront", "xen-blkfront"]


def xen() -> Path:
    """Holds xen, xen-syms, and the tools under usr/."""
    return _part("xen", _fill_xen)


def kernel(series: str) -> Path:
    """Holds vmlinuz, its ELF vmlinux, guest-modules/, and for the host's kernel usr/lib/modules."""
    return _part(f"linux-{series}", lambda scratch, part: _fill_kernel(series, scratch, part))


def _part(name: str, fill: Callable[[Path, Path], None]) -> Path:
    """Fills a part on first use. It appears whole or not at all."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / name).exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                part = Path(scratch, "part")
                part.mkdir()
                fill(Path(scratch), part)
                part.rename(CACHE / name)
    return CACHE / name


def _unpack(packages: list[str], scratch: Path) -> Path:
    call("apt-get", "-qq", "download", *packages, cwd=scratch)
    for deb in scratch.glob("*.deb"):
        call("dpkg-deb", "-x", deb, scratch / "root")
    return scratch / "root"


def _fill_xen(scratch: Path, part: Path) -> None:
    root = _unpack(XEN_PACKAGES, scratch)
    packed = root / f"boot/xen-{XEN_VERSION}-amd64.gz"
    (part / "xen").write_bytes(gzip.decompress(packed.read_bytes()))
    (root / f"usr/lib/debug/boot/xen-syms-{XEN_VERSION}-amd64").rename(part / "xen-syms")
    shutil.rmtree(root / "usr/lib/debug")  # The product must do without a debug package.
    (root / "usr").rename(part / "usr")


def _fill_kernel(series: str, scratch: Path, part: Path) -> None:
    meta = KERNEL_PACKAGES[series]
    package = re.search(r"Depends: (linux-image-\S+)", call("apt-cache", "depends", meta))
    if not package:
        raise RigError(f"apt does not know {meta}: run apt-get update")
    release = package[1].removeprefix("linux-image-")
    root = _unpack([package[1]], scratch)
    (root / f"boot/vmlinuz-{release}").rename(part / "vmlinuz")
    (part / "vmlinux").write_bytes(_kernel_elf((part / "vmlinuz").read_bytes()))

    modules = next(root.glob(f"**/modules/{release}"))
    (part / "guest-modules").mkdir()
    for name in GUEST_MODULES:
        module = next(modules.rglob(f"{name}.ko*"))
        code = module.read_bytes()
        if module.suffix == ".xz":
            code = lzma.decompress(code)
        (part / f"guest-modules/{name}.ko").write_bytes(code)
    if series == HOST_KERNEL:
        (part / "usr/lib/modules").mkdir(parents=True)
        modules.rename(part / "usr/lib/modules" / release)
        call("depmod", "-b", part / "usr", release)


def _kernel_elf(vmlinuz: bytes) -> bytes:
    """Unpacks on the host what would take the emulated machine many seconds at each boot."""

    def field(offset: int, size: int) -> int:  # Of the x86 boot protocol's header.
        return int.from_bytes(vmlinuz[offset:][:size], "little")

    start = (field(0x1F1, 1) + 1) * 512 + field(0x248, 4)
    payload = vmlinuz[start:][: field(0x24C, 4) - 4]  # The unpacked size follows the stream.
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    return subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE, check=True).stdout
