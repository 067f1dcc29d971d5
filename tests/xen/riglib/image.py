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
# A guest has those that its kernel has. Then come what ext4 and the hashes of `work` need.
_GUEST_MODULES = ["xen-privcmd", "xenfs", "xen-netfront", "xen-blkfront"]
_GUEST_MODULES += ["ext4", "crc32c_generic", "algif_hash", "wp512", "rmd160"]


def dom0_initrd(release: Release, ret: Path) -> None:
    """For dom0, and for the same kernel without Xen."""
    with tempfile.TemporaryDirectory() as name:
        tree = _base_tree(Path(name), "dom0")
        (tree / "modules").mkdir()
        for order, path in enumerate(_modules(release.kernel(release.linux), _BOOT_MODULES)):
            (tree / f"modules/{order:02}.ko").write_bytes(cache.plain_module(path))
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
        folder = tree / "lib/modules" / _version(kernel)
        folder.mkdir(parents=True)
        present = {path.name.split(".")[0] for path in kernel.rglob("*.ko*")}
        for path in _modules(kernel, [name for name in _GUEST_MODULES if name in present]):
            (folder / path.name.removesuffix(".xz")).write_bytes(cache.plain_module(path))
        call("depmod", "-b", tree, folder.name)
        _pack(tree, ret)


def boot_disk(kernel: Path, initrd: Path, options: str, ret: Path) -> None:
    """For an HVM guest, whose firmware reads a disk many times faster than a kernel from QEMU."""
    ret.unlink(missing_ok=True)
    call("mformat", "-C", "-i", ret, "-t", "32", "-h", "64", "-s", "32", "::")
    call("syslinux", "--install", ret)
    menu = ret.with_suffix(".menu")
    menu.write_text(f"DEFAULT vmlinuz initrd=initrd {options}\n")
    for source, name in (kernel, "vmlinuz"), (initrd, "initrd"), (menu, "syslinux.cfg"):
        call("mcopy", "-i", ret, source, f"::{name}")


def _version(kernel: Path) -> str:
    return next((kernel / "usr/lib/modules").iterdir()).name


def _modules(kernel: Path, names: list[str]) -> list[Path]:
    """The files of those modules and of all that they need, in the order of loading."""
    place = "-d", str(kernel / "usr"), "-S", _version(kernel)
    needed = call("modprobe", *place, "--show-depends", "-a", *names)
    return [Path(path) for path in dict.fromkeys(re.findall(r"insmod (.+\.ko\S*)", needed))]


def _base_tree(tree: Path, role: str) -> Path:
    for layer in "common", role:
        for source in (SOURCE / "root" / layer).rglob("*"):
            if source.is_file():
                copy = tree / source.relative_to(SOURCE / "root" / layer)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                copy.chmod(0o755)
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
