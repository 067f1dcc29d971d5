# SPDX-License-Identifier: GPL-3.0-or-later
"""What the machine boots from and is handed: initial RAM disks and archives of the product."""

import re
import shutil
import tempfile
from pathlib import Path

from . import cache
from .host import BUILD, SOURCE, RigError, call

# Enough to mount the host's folders. The rest is loaded from there.
_BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]


def dom0_initrd(ret: Path) -> None:
    """For dom0, and for the same kernel without Xen."""
    base = cache.kernel(cache.HOST_KERNEL) / "usr"
    release = next((base / "lib/modules").iterdir()).name
    needed = call("modprobe", "-d", base, "-S", release, "--show-depends", "-a", *_BOOT_MODULES)
    with tempfile.TemporaryDirectory() as name:
        tree = _base_tree(Path(name), "dom0")
        for order, path in enumerate(dict.fromkeys(re.findall(r"insmod (.+\.ko)", needed))):
            shutil.copy(path, tree / f"modules/{order:02}-{Path(path).name}")
        _compile("serve", tree)
        # The host's /usr needs these two to make sense.
        shutil.copytree("/etc/alternatives", tree / "etc/alternatives", symlinks=True)
        shutil.copy("/etc/ld.so.cache", tree / "etc")
        _pack(tree, ret)


def guest_initrd(series: str, ret: Path) -> None:
    """For guests of every type that run that kernel."""
    with tempfile.TemporaryDirectory() as name:
        tree = _base_tree(Path(name), "guest")
        modules = cache.kernel(series) / "guest-modules"
        shutil.copytree(modules, tree / "modules", dirs_exist_ok=True)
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


def product_archive(ret: Path, with_libraries: bool) -> None:
    """The result of `make install`, to be unpacked at the root."""
    if "-fsanitize" in (BUILD / "config.status").read_text():
        raise RigError(f"{BUILD} is a sanitizer build: set TOP_BUILDDIR to a plain one")
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        call("make", "-s", "-C", BUILD, "install", f"DESTDIR={tree}")
        for program in [path for path in tree.rglob("*") if _is_elf(path)]:
            call("strip", "--strip-debug", program)
            if with_libraries:
                _copy_libraries(program, tree)
        # Whatever the prefix, `rig run` finds the commands through this link.
        for opcontrol in list(tree.rglob("bin/opcontrol")):
            (tree / "product").symlink_to("/" / opcontrol.parent.relative_to(tree))
        call("tar", "-C", tree, "--owner=0", "--group=0", "-cf", ret, *_names(tree))


def _names(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir()] or ["--files-from=/dev/null"]


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _copy_libraries(program: Path, tree: Path) -> None:
    for library in re.findall(r"(/\S+) \(0x", call("ldd", program)):
        copy = tree / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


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
