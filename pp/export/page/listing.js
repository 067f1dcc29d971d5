// SPDX-License-Identifier: GPL-3.0-or-later
// The dialog that lists frames which are too narrow to draw.

import { amountColumns, imageColumn, nameColumn } from "./columns.js";
import { area, byId } from "./dom.js";
import { sumOf } from "./model.js";
import { Table } from "./table.js";
import { countText, shortName } from "./text.js";

/** @import { Search } from "./search.js" */
/** @import { Branch } from "./tree.js" */

const TITLE_NAME_LENGTH = 60;

/**
 * Lists those that hold a match of the search if any do, and else all.
 * @param {Branch} parent
 * @param {Branch[]} children
 * @param {Search | undefined} search
 * @param {(branch: Branch) => void} choose
 */
export function listFrames(parent, children, search, choose) {
	const { model } = parent;
	const dialog = byId("listing", HTMLDialogElement);
	const matching = children.filter((child) => search?.isWithin(child));
	const listed = matching.length ? matching : children;
	const frames = `${countText(listed.length)} frame${listed.length === 1 ? "" : "s"}`;
	/** @type {Table<Branch>} */
	const table = new Table(area("listing-table"));

	area("listing-title").textContent =
		`${frames}${matching.length ? " with a match" : ""} below ` +
		`${shortName(parent.item.name, TITLE_NAME_LENGTH)}: ` +
		model.describe(sumOf(listed.map(({ total }) => total)));
	table.show(
		[
			...amountColumns(model, (/** @type {Branch} */ branch) => branch.total),
			nameColumn(
				"Frame",
				({ item }) => item,
				(branch) => () => (dialog.close(), choose(branch)),
			),
			imageColumn(),
		],
		listed,
		"It has none.",
	);
	dialog.showModal();
	area("listing-table").scrollTop = 0;
}
