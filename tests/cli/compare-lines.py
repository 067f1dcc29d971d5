# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares opreport's functions and lines with llvm-symbolizer's.

compare-lines.py choose LIBRARY DEBUG_FILE COUNT   prints file offsets within functions
compare-lines.py check DEBUG_FILE COUNT            reads `opreport -d -g -n --inline` of them
"""
import collections
import json
import os
import random
import subprocess
import sys


def output_of(*command: str, given: str = "") -> list[str]:
    return subprocess.run(command, input=given, text=True, check=True,
                          stdout=subprocess.PIPE).stdout.splitlines()


def read_functions(debug: str) -> dict[range, set[str]]:
    """The names of each function that has a size."""
    functions = collections.defaultdict(set)
    for fields in map(str.split, output_of("nm", "-S", "--defined-only", debug)):
        if len(fields) == 4 and fields[2] in "tTWi":
            start = int(fields[0], 16)
            functions[range(start, start + int(fields[1], 16))].add(fields[3])
    return functions


def choose(library: str, debug: str, count: int) -> None:
    code = next(fields for fields in map(str.split, output_of("readelf", "-lW", library))
                if fields[:1] == ["LOAD"] and "E" in fields)
    shift = int(code[1], 16) - int(code[2], 16)
    addresses = sorted({address for extent in read_functions(debug) for address in extent})
    for address in random.Random(1).sample(addresses, count):
        print(address + shift)


def read_report() -> dict[int, tuple[str, str]]:
    """The function and the place of each address."""
    found = {}
    name = ""
    for line in sys.stdin:
        fields = line.replace("(no location information)", "none").split()
        if line.startswith(" "):
            found[int(fields[0], 16)] = (name, fields[3])
        else:
            name = " ".join(fields[4:])
    return found


def check(debug: str, count: int) -> bool:
    aliases: dict[str, set[str]] = collections.defaultdict(set)
    for names in read_functions(debug).values():
        for name in names:
            aliases[name] |= names
    ours = read_report()
    differences = 0
    for line in output_of("llvm-symbolizer", "--no-demangle", "--output-style=JSON",
                          f"--obj={debug}", given="".join(f"{a:#x}\n" for a in ours)):
        answer = json.loads(line)
        frames = answer["Symbol"]
        function, number = frames[0]["FunctionName"], frames[0]["Line"]
        place = f"{os.path.basename(frames[0]['FileName'])}:{number}" if number else "none"
        accepted = {f"{function} [inlined]"} if len(frames) > 1 else aliases[function]
        our_function, our_place = ours[int(answer["Address"], 16)]
        if our_function not in accepted or our_place != place:
            print(answer["Address"], "ours:", our_function, our_place, "llvm:", function, place)
            differences += 1
    print(f"{differences} of {len(ours)} addresses differ")
    return len(ours) == count and not differences


if sys.argv[1] == "choose":
    choose(sys.argv[2], sys.argv[3], int(sys.argv[4]))
elif not check(sys.argv[2], int(sys.argv[3])):
    sys.exit(1)
