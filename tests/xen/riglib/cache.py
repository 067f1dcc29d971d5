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


def fill_kernel(apt: Apt, meta: str, ret: Path) -> None:
    """The result holds vmlinuz, its ELF vmlinux, and usr/lib/modules."""
    packages = apt.kernel_of(meta)
    release = packages[0].removeprefix("linux-image-")
    (ret / "usr/lib/modules").mkdir(parents=True)
    root = ret / "unpacked"
    apt.unpack(packages, root)
    next(path for path in root.rglob("vmlinuz*") if not path.is_symlink()).rename(ret / "vmlinuz")
    (ret / "vmlinux").write_bytes(_kernel_elf((ret / "vmlinuz").read_bytes()))
    next(root.glob(f"**/modules/{release}")).rename(ret / "usr/lib/modules" / release)
    call("depmod", "-b", ret / "usr", release)
    shutil.rmtree(root)


def without_btf(kernel: Path) -> Path:
    """A folder with a copy of that kernel's vmlinux, whose BTF has lost its magic number."""

    def fill(ret: Path) -> None:
        header = b"\x9f\xeb\x01\x00\x18\x00\x00\x00"
        ret.mkdir()
        elf = (kernel / "vmlinux").read_bytes()
        (ret / "vmlinux").write_bytes(elf.replace(header, b"\0\0" + header[2:]))

    return part(f"{kernel.name}-no-btf", fill)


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
