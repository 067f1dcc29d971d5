# SPDX-License-Identifier: GPL-3.0-or-later
"""Work for an interpreter: dictionaries, sorting, regular expressions and JSON."""

import json
import re

for turn in range(12):
    table = {f"key{n * 7919 % 10007}": [n, turn, str(n)] for n in range(10000)}
    text = json.dumps(sorted(table.items()))
    print(len(re.findall(r"key\d*7", text)), sum(row[1][0] for row in json.loads(text)))
