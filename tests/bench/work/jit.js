// SPDX-License-Identifier: GPL-3.0-or-later
// Work for a JIT compiler and its garbage collector.
"use strict";

const grow = (depth) =>
  depth ? { left: grow(depth - 1), right: grow(depth - 1) } : null;
const count = (tree) => (tree ? 1 + count(tree.left) + count(tree.right) : 0);

for (let turn = 0; turn < 30; turn++) {
  const tree = JSON.parse(JSON.stringify(grow(13)));
  const names = Array.from({ length: 5000 }, (_, n) => `n${(n * 7919) % 5003}`);
  console.log(count(tree), names.sort()[turn]);
}
