# SPDX-License-Identifier: GPL-3.0-or-later
"""What the machine and its guests boot from: initial RAM disks and boot disks."""

import re
import shutil
import tempfile
from pathlib import Path

from . import cache
from .host import SOURCE, call
from .release import Release

# Enough to mount the host's folders. The rest is loaded from there.
_BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]


def dom0_initrd(release: Release, ret: Path) -> None:
    """For dom0, and for the same kernel without Xen."""
    base = release.kernel(release.linux) / "usr"
    version = next((base / "lib/modules").iterdir()).name
    needed = call("modprobe", "-d", base, "-S", version, "--show-depends", "-a", *_BOOT_MODULES)
    with tempfile.TemporaryDirectory() as name:
        tree = _base_tree(Path(name), "dom0")
        for order, path in enumerate(dict.fromkeys(re.findall(r"insmod (.+\.ko\S*)", needed))):
            (tree / f"modules/{order:02}.ko").write_bytes(cache.plain_module(Path(path)))
        _compile("serve", tree)
        # The release's /usr needs these two to make sense.
        etc = release.root() / "etc"
        shutil.copytree(etc / "alternatives", tree / "etc/alternatives", symlinks=True)
        shutil.copy(etc / "ld.so.cache", tree / "etc")
        folder = cache.inside(release.folder())
        (tree / "etc/rig-release").write_text(f"{folder} {release.xen} {release.linux}\n")
        _pack(tree, ret)


def guest_initrd(kernel: Path, ret: Path) -> None:
    """For guests of every type that run the kernel in that folder of the cache."""
    with tempfile.TemporaryDirectory() as name:
        tree = _base_tree(Path(name), "guest")
        shutil.copytree(kernel / "guest-modules", tree / "modules", dirs_exist_ok=True)
        _pack(tree, ret)


def boot_disk(kernel: Path, initrd: Path, options: str, ret: Path) -> None:
    """For an HVM guest, whose firmware reads a disk many times faster than a kernel from QEMU."""
    ret.unlink(missing_ok=True)
    call("mformat", "-C", "-i", ret, "-t", "20", "-h", "64", "-s", "32", "::")
    call("syslinux", "--install", ret)
    menu = ret.with_suffix(".menu")
    menu.write_text(f"DEFAULT vmlinuz initrd=initrd {options}\n")
    for source, name in (kernel, "vmlinuz"), (initrd, "initrd"), (menu, "syslinux.cfg"):
        call("mcopy", "-i", ret, source, f"::{name}")


def _base_tree(tree: Path, role: str) -> Path:
    for layer in "common", role:
        for source in (SOURCE / "root" / layer).rglob("*"):
            if source.is_file():
                copy = tree / source.relative_to(SOURCE / "root" / layer)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                copy.chmod(0o755)
    (tree / "modules").mkdir()
    shutil.copy("/bin/busybox", tree / "bin")
    _compile("alternate", tree)
    for applet in set(call("/bin/busybox", "--list").split()) - {"busybox"}:
        (tree / "bin" / applet).symlink_to("busybox")
    tree.chmod(0o755)
    return tree


def _compile(name: str, tree: Path) -> None:
    """From a fixed folder, so that the program has the same build id after a reboot."""
    flags = "-O1", "-g", "-D_GNU_SOURCE", "-static"
    call("gcc", *flags, "-o", tree / "bin" / name, f"{name}.c", cwd=SOURCE)


def _pack(tree: Path, ret: Path) -> None:
    call("sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', ret, cwd=tree)
