# SPDX-License-Identifier: GPL-3.0-or-later
"""The product, as an archive for the machine or a guest."""

import re
import shutil
import tempfile
from pathlib import Path

from .host import BUILD, RigError, call
from .release import Release


def archive(release: Release, ret: Path, with_libraries: bool) -> None:
    """The result of `make install`, to be unpacked at the root."""
    if "-fsanitize" in (BUILD / "config.status").read_text():
        raise RigError(f"{BUILD} is a sanitizer build: set TOP_BUILDDIR to a plain one")
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        release.install_product(tree)
        for program in [path for path in tree.rglob("*") if _is_elf(path)]:
            call("strip", "--strip-debug", program)
            if with_libraries:
                _copy_libraries(release, program, tree)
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


def _copy_libraries(release: Release, program: Path, tree: Path) -> None:
    for library in re.findall(r"(/\S+) \(0x", release.ldd(program)):
        copy = tree / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(release.root() / library.lstrip("/"), copy)
