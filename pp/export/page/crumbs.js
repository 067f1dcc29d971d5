// SPDX-License-Identifier: GPL-3.0-or-later
// The way from the root to the zoomed frame.

import { button, element, titled } from "./dom.js";
import { shortName } from "./text.js";

/** @import { Branch } from "./tree.js" */

const MAX_CRUMBS = 6;
const CRUMB_LENGTH = 28;
const LAST_CRUMB_LENGTH = 48;

/**
 * @param {HTMLElement} box
 * @param {Branch[]} branches
 * @param {(branch: Branch) => void} choose
 */
export function drawCrumbs(box, branches, choose) {
	const crumbs = branches.map((branch) => {
		const { name } = branch.item;
		const short = shortName(
			name,
			branch === branches.at(-1) ? LAST_CRUMB_LENGTH : CRUMB_LENGTH,
		);

		return element(
			"span",
			branch.inverted && branch.depth > 1 ? "caller" : "",
			titled(
				name,
				button("link", () => choose(branch), short),
			),
		);
	});

	if (crumbs.length > MAX_CRUMBS)
		crumbs.splice(3, crumbs.length - MAX_CRUMBS + 1, element("span", "", "…"));
	box.replaceChildren(...crumbs);
}
