// SPDX-License-Identifier: GPL-3.0-or-later
// Grouping by the keys of `opreport --by`: the chooser, the table, and who waits behind whom.

import { amountColumns, nameColumn } from "./columns.js";
import { button, element, option, titled } from "./dom.js";
import { sumsBy } from "./model.js";

/** @import { Amounts, Model, Row } from "./model.js" */
/** @import { Search } from "./search.js" */
/** @import { Item } from "./source.js" */
/** @import { Table } from "./table.js" */
/** @import { Branch } from "./tree.js" */

/** @typedef {Amounts & { first: Row, item?: undefined }} GroupEntry */

/**
 * The keys that the address asks for and the event has.
 * @param {string} by
 * @param {string[]} offered
 */
export function chooseKeys(by, offered) {
	if (by) return [...new Set(by.split(","))].filter((key) => offered.includes(key));

	// Some old recordings know no processes, and a vCPU's wait is in none.
	const program = offered.includes("process") || offered.includes("behind") ? "process" : "image";
	return ["domain", program, "state"].filter((key) => offered.includes(key));
}

/**
 * @param {HTMLElement} box
 * @param {string[]} keys
 * @param {string[]} offered
 * @param {(by: string) => void} choose
 */
export function drawKeys(box, keys, offered, choose) {
	const others = offered.filter((key) => !keys.includes(key));
	const adder = element(
		"select",
		"",
		option("", "add…"),
		...others.map((key) => option(key, key)),
	);
	/** @param {string} key */
	const chip = (key) => {
		const remove = () => choose(keys.filter((each) => each !== key).join() || "none");
		return titled(`Do not group by ${key}`, button("chip", remove, key));
	};

	adder.ariaLabel = "Add a key to group by";
	adder.addEventListener("change", () => choose([...keys, adder.value].join()));
	box.replaceChildren(element("span", "quiet", "Group by"), ...keys.map(chip), adder);
}

/**
 * A row for each combination of the values of some keys.
 * @param {Table<GroupEntry>} table
 * @param {Model} model
 * @param {Row[]} rows
 * @param {[string, (row: Row) => Item][]} keys each one's title, and a row's value for it
 * @param {(row: Row, column: number) => (() => void) | undefined} actionOf
 */
function showSums(table, model, rows, keys, actionOf) {
	const sums = sumsBy(rows, (row) => keys.map(([, itemOf]) => itemOf(row).id).join());

	table.show(
		[
			...amountColumns(model, (/** @type {GroupEntry} */ entry) => entry),
			...keys.map(([title, itemOf], column) =>
				nameColumn(
					title,
					(/** @type {GroupEntry} */ { first }) => itemOf(first),
					({ first }) => actionOf(first, column),
				),
			),
		],
		[...sums.values()],
		"No sample matches.",
	);
}

/**
 * With a search, only the samples that match it count.
 * @param {Table<GroupEntry>} table
 * @param {Branch} scope
 * @param {Search | undefined} search
 * @param {(group: Branch) => void} choose
 */
export function showGroups(table, scope, search, choose) {
	const { model, rows } = scope;

	showSums(
		table,
		model,
		search?.filter(rows) ?? rows,
		model.keys.map((key, i) => [key, (row) => model.items[row.path[i]]]),
		(row, column) => () => choose(scope.lineage[0].descend(row, column + 1)),
	);
}

/**
 * @param {Table<GroupEntry>} table
 * @param {Branch} scope
 */
export function showWaits(table, { model, rows }) {
	/** @type {(key: string) => (row: Row) => Item} */
	const valueOf = (key) => (row) => model.source.group(key, row.context, row.sampled, true);

	showSums(
		table,
		model,
		rows,
		[
			["Who waits", valueOf("domain")],
			["Behind whom", valueOf("behind")],
		],
		() => undefined,
	);
}
