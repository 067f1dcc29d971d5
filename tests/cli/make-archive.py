#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""make-archive.py zip|tar|plain ARCHIVE FILE...

Stores each file uncompressed at the start of a page, and prints where. A plain
archive has no headers, and is added to if it exists.
"""
import struct
import sys
import tarfile
import zipfile
from pathlib import Path

PAGE = 4096


def write_zip(path: str, files: list[str]) -> None:
    with open(path, "wb") as out, zipfile.ZipFile(out, "w") as archive:
        for name in files:
            entry = zipfile.ZipInfo("lib/" + name)
            padding = -(out.tell() + 30 + len(entry.filename) + 4) % PAGE
            entry.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
            archive.writestr(entry, Path(name).read_bytes())


def write_tar(path: str, files: list[str]) -> None:
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in files:
            while (archive.offset + tarfile.BLOCKSIZE) % PAGE:
                archive.addfile(tarfile.TarInfo("padding"))
            archive.add(name, "lib/" + name)


def write_plain(path: str, files: list[str]) -> None:
    with open(path, "ab") as out:
        for name in files:
            out.write(bytes(PAGE - out.tell() % PAGE))
            out.write(Path(name).read_bytes())


def main() -> None:
    kind, path, *files = sys.argv[1:]
    writers = {"zip": write_zip, "tar": write_tar, "plain": write_plain}
    writers[kind](path, files)
    for name in files:
        print(Path(path).read_bytes().index(Path(name).read_bytes()))


main()
