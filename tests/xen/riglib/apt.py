# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's packages, downloaded and unpacked and never installed."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .host import RigError, call

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class Apt:
    """The host's own apt, unless options lead it elsewhere."""

    options: tuple[str | Path, ...] = ()

    def kernel_of(self, meta: str) -> list[str]:
        """The package that a kernel's metapackage stands for today, then any with its files."""
        depends = call("apt-cache", *self.options, "depends", meta)
        package = re.search(r"Depends: (linux-image-\S+)", depends)
        if not package:
            raise RigError(f"apt does not know {meta}: run apt-get update")
        depends = call("apt-cache", *self.options, "depends", package[1])
        return [package[1], *re.findall(r"Depends: (linux-(?:binary|modules)-\S+)", depends)]

    def unpack(self, packages: list[str], ret: Path, with_dependencies: bool = False) -> None:
        """Runs none of the packages' scripts, and so needs no privilege."""
        ret.mkdir()
        with tempfile.TemporaryDirectory(dir=ret.parent) as folder:
            verb = ["download"]
            if with_dependencies:
                verb = ["install", "--download-only", "--no-install-recommends"]
                verb += ["-o", f"Dir::Cache::Archives={folder}"]
            call("apt-get", *self.options, "-qq", *verb, *packages, cwd=Path(folder))
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                debs = Path(folder).glob("*.deb")
                list(pool.map(lambda deb: call("dpkg-deb", "-x", deb, ret), debs))


def for_suite(suite: str, folder: Path) -> Apt:
    """An apt for another Debian release, from the host's mirror and with its network settings.

    It keeps its lists in the folder, and takes no package for installed.
    """
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "empty").mkdir()
    (folder / "status").touch()
    source = f"deb [arch=amd64 signed-by={_KEYRING}] {_mirror()} {suite} main\n"
    (folder / "sources.list").write_text(source)
    places = {
        "State": folder,
        "State::status": folder / "status",
        "Cache": folder,
        "Etc::SourceList": folder / "sources.list",
        "Etc::SourceParts": folder / "empty",
        "Etc::Preferences": folder / "empty/preferences",
        "Etc::PreferencesParts": folder / "empty",
    }
    lines = [f'Dir::{key} "{path}";' for key, path in places.items()]
    # The host's hooks and its choice of release are meant for its own lists.
    lines += ["#clear APT::Update;", "#clear APT::Default-Release;"]
    (folder / "apt.conf").write_text("\n".join(lines) + "\n")
    apt = Apt(("-c", folder / "apt.conf"))
    call("apt-get", *apt.options, "-qq", "--error-on=any", "update")
    return apt


def _mirror() -> str:
    main = "Identifier: Packages", "Origin: Debian", "Label: Debian", "Component: main"
    mirrors = call("apt-get", "indextargets", "--format", "$(REPO_URI)", *main).split()
    if not mirrors:
        raise RigError("apt has no list from a Debian mirror: add one, and run apt-get update")
    return mirrors[0]
