// SPDX-License-Identifier: GPL-3.0-or-later
// The table of functions.

import { amountColumns, imageColumn, nameColumn, textColumn } from "./columns.js";
import { button, element } from "./dom.js";
import { addOnce, addTo } from "./model.js";

/** @import { Amounts, Model, Row } from "./model.js" */
/** @import { Search } from "./search.js" */
/** @import { Item } from "./source.js" */
/** @import { Column, Table } from "./table.js" */
/** @import { Branch } from "./tree.js" */

/** @typedef {{ item: Item, self: Amounts, total: Amounts & { lastRow?: Row } }} FunctionEntry */

/**
 * @typedef {object} FunctionActions
 * @property {(item: Item) => void} find in the flame graph
 * @property {(item: Item) => void} showCallers
 */

/**
 * Each function that has samples, and what was folded. Those with the greatest total come first.
 * @param {Model} model
 * @param {Row[]} rows
 */
function functionsOf(model, rows) {
	/** @type {FunctionEntry[]} */
	const entries = model.items.map((item) => ({
		item,
		self: { now: 0, old: 0 },
		total: { now: 0, old: 0, lastRow: undefined },
	}));

	for (const row of rows) {
		addTo(entries[row.sampled.id].self, row);
		for (const id of row.path) addOnce(entries[id].total, row);
	}
	return entries
		.filter(
			({ item, total }) =>
				total.lastRow && (item.kind === "function" || item === model.source.folded),
		)
		.sort((a, b) => model.size(b.total) - model.size(a.total));
}

/**
 * @param {Table<FunctionEntry>} table
 * @param {Branch} scope
 * @param {Search | undefined} search
 * @param {FunctionActions} actions
 */
export function showFunctions(table, { model, rows }, search, actions) {
	const { digest } = model.source;
	const isOnXen = digest.sides.some((side) => side.domains.some(({ type }) => type !== "native"));
	/** @type {Column<FunctionEntry>[]} */
	const columns = amountColumns(model, (entry) => entry.self, { title: "Self" });
	/** @param {FunctionEntry} entry */
	const callersCell = ({ item }) =>
		element(
			"td",
			"",
			item.kind === "function"
				? button("link quiet", () => actions.showCallers(item), "callers")
				: "",
		);

	if (model.stacked)
		columns.push(
			...amountColumns(model, (/** @type {FunctionEntry} */ entry) => entry.total, {
				title: "Total",
			}),
		);
	columns.push(
		nameColumn(
			"Function",
			({ item }) => item,
			({ item }) =>
				() =>
					actions.find(item),
		),
		imageColumn(),
	);
	if (isOnXen || digest.parts_guests)
		columns.push(textColumn("Domain", "domain-name", ({ item }) => item.image?.domain ?? ""));
	if (model.stacked)
		columns.push({ title: "", classes: "action", key: () => 0, cell: callersCell });
	table.show(
		columns,
		functionsOf(model, rows).filter(({ item }) => !search || search.matches(item)),
		"No function matches.",
	);
}
