# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's Xen and kernels, unpacked and never installed, so that no boot loader is touched.

Each part is a folder of the cache, which the machine sees as /cache.
"""

import fcntl
import gzip
import lzma
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from .apt import Apt
from .host import CACHE, call

_GUEST_MODULES = ["xen-privcmd", "xenfs", "xen-netfront", "xen-blkfront"]


def part(name: str, fill: Callable[[Path], None]) -> Path:
    """Fills a part on first use. It appears whole or not at all.

    The function creates the folder that it is given, and may leave anything beside it.
    """
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / name).exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                fill(Path(scratch, name))
                Path(scratch, name).rename(CACHE / name)
    return CACHE / name


def inside(path: Path) -> Path:
    """Where the machine sees a file of the cache."""
    return "/cache" / path.relative_to(CACHE)


def fill_xen(apt: Apt, version: str, tools: list[str], ret: Path) -> None:
    """The result holds xen, xen-syms, and the packages of tools under usr/."""
    hypervisor = f"xen-hypervisor-{version}-amd64"
    ret.mkdir()
    root = ret / "unpacked"
    apt.unpack([hypervisor, f"{hypervisor}-dbg", *tools], root)
    packed = root / f"boot/xen-{version}-amd64.gz"
    (ret / "xen").write_bytes(gzip.decompress(packed.read_bytes()))
    (root / f"usr/lib/debug/boot/xen-syms-{version}-amd64").rename(ret / "xen-syms")
    shutil.rmtree(root / "usr/lib/debug")  # The product must do without a debug package.
    (root / "usr").rename(ret / "usr")
    shutil.rmtree(root)


def fill_kernel(apt: Apt, meta: str, for_dom0: bool, ret: Path) -> None:
    """The result holds vmlinuz, its ELF vmlinux, guest-modules/, and for dom0 usr/lib/modules."""
    package = apt.kernel_of(meta)
    release = package.removeprefix("linux-image-")
    (ret / "guest-modules").mkdir(parents=True)
    root = ret / "unpacked"
    apt.unpack([package], root)
    (root / f"boot/vmlinuz-{release}").rename(ret / "vmlinuz")
    (ret / "vmlinux").write_bytes(_kernel_elf((ret / "vmlinuz").read_bytes()))

    modules = next(root.glob(f"**/modules/{release}"))
    for name in _GUEST_MODULES:
        code = plain_module(next(modules.rglob(f"{name}.ko*")))
        (ret / f"guest-modules/{name}.ko").write_bytes(code)
    if for_dom0:
        (ret / "usr/lib/modules").mkdir(parents=True)
        modules.rename(ret / "usr/lib/modules" / release)
        call("depmod", "-b", ret / "usr", release)
    shutil.rmtree(root)


def plain_module(path: Path) -> bytes:
    """BusyBox's insmod takes no compressed module."""
    code = path.read_bytes()
    return lzma.decompress(code) if path.suffix == ".xz" else code


def _kernel_elf(vmlinuz: bytes) -> bytes:
    """Unpacks on the host what would take the emulated machine many seconds at each boot."""

    def field(offset: int, size: int) -> int:  # Of the x86 boot protocol's header.
        return int.from_bytes(vmlinuz[offset:][:size], "little")

    start = (field(0x1F1, 1) + 1) * 512 + field(0x248, 4)
    payload = vmlinuz[start:][: field(0x24C, 4) - 4]  # The unpacked size follows the stream.
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    return subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE, check=True).stdout
