#!/usr/bin/python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Prints, as nm would, the functions that a stripped vmlinux exports to modules.

That list has nothing in common with the kallsyms tables, so it can check their decoding.
"""

import struct
import sys
from pathlib import Path


def main(path: str) -> None:
    elf = Path(path).read_bytes()
    headers_at, header_size, count, names_index = struct.unpack_from("<Q10x3H", elf, 0x28)
    headers = [struct.unpack_from("<I12x3Q", elf, headers_at + i * header_size)
               for i in range(count)]

    def string(offset: int) -> str:
        return elf[offset:elf.index(0, offset)].decode()

    sections = {string(headers[names_index][2] + name): rest for name, *rest in headers}
    text, _, text_size = sections[".text"]
    for address, offset, size in (sections.get(name, [0, 0, 0])
                                  for name in ("__ksymtab", "__ksymtab_gpl")):
        for at in range(0, size, 12):  # Value, name and namespace, each relative to its place.
            value, name = struct.unpack_from("<2i", elf, offset + at)
            if 0 <= address + at + value - text < text_size:
                print(f"{address + at + value:x} T {string(offset + at + 4 + name)}")


main(sys.argv[1])
