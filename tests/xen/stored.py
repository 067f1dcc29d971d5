#!/usr/bin/python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads what no report shows out of a profile's folder, by doc/store-format.md alone.

stored.py bytes FOLDER    writes all that it holds, all unpacked, for a test to search
stored.py looks FOLDER    prints each guest's name and its effective looks

Looks weigh unequally. A guest's effective looks are the number of equal ones that would measure a
share as precisely: the square of the weights' sum, over the sum of their squares.
"""

import io
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

HEADER = struct.Struct("<6xHI44x")
SLICE = 1
DOMAINS, COVERAGE = 3, 11


class Fields(io.BytesIO):
    def number(self) -> int:
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def numbers(self, count: int) -> list[int]:
        return [self.number() for _ in range(count)]

    def text(self) -> str:
        return b"".join(iter(lambda: self.read(1).strip(b"\0"), b"")).decode()


def slices(segment: Path) -> Iterator[bytes]:
    """A last chunk that is still being written is left out."""
    with segment.open("rb") as file:
        while len(header := file.read(HEADER.size)) == HEADER.size:
            kind, size = HEADER.unpack(header)
            frame = file.read(size)
            if kind == SLICE and len(frame) == size:
                yield subprocess.check_output(["zstd", "-d"], input=frame)


def section(payload: bytes, wanted: int) -> Fields:
    fields = Fields(payload)
    while fields.number() != wanted:
        fields.read(fields.number())
    return Fields(fields.read(fields.number()))


def domain_names(payload: bytes) -> Iterator[str]:
    fields = section(payload, DOMAINS)
    for _ in range(fields.number()):
        fields.number()
        yield fields.text()
        fields.read(16)
        fields.numbers(6)
        while fields.number():
            fields.numbers(2)


def print_looks(folder: Path) -> None:
    sums: Counter[str] = Counter()
    squares: Counter[str] = Counter()
    for segment in folder.rglob("*.seg"):
        for payload in slices(segment):
            coverage = section(payload, COVERAGE)
            coverage.number()
            for name in domain_names(payload):
                _, _, weight, square, _ = coverage.numbers(5)
                sums[name] += weight
                squares[name] += square
    for name in +sums:
        print(name, sums[name] ** 2 // squares[name])


def unpacked(file: Path) -> bytes:
    """A copy of a binary is packed. zstd passes anything else through."""
    return subprocess.check_output(["zstd", "-dcf"], input=file.read_bytes())


def write_bytes(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        sys.stdout.buffer.writelines(slices(path) if path.suffix == ".seg" else [unpacked(path)])


{"bytes": write_bytes, "looks": print_looks}[sys.argv[1]](Path(sys.argv[2]))
