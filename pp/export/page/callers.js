// SPDX-License-Identifier: GPL-3.0-or-later
// One function, with the callers and the callees of every sample that has it on its stack.

import { amountColumns, nameColumn } from "./columns.js";
import { originOf } from "./details.js";
import { area, element } from "./dom.js";
import { Flame } from "./flame.js";
import { addOnce, sumOf, sumsBy } from "./model.js";
import { Table } from "./table.js";
import { Branch } from "./tree.js";

/** @import { FlameActions } from "./flame.js" */
/** @import { Amounts, Model, Row } from "./model.js" */
/** @import { Search } from "./search.js" */
/** @import { Item } from "./source.js" */

/** @typedef {Amounts & { item: Item, lastRow?: Row }} Neighbour */

const FIRST_NEIGHBOURS = 8;

/**
 * The function with the most samples of its own.
 * @param {Branch} scope
 */
export function busiestFunction({ model, rows }) {
	const sums = [...sumsBy(rows, (row) => row.sampled).values()];
	const sorted = sums.sort((a, b) => model.size(b) - model.size(a));

	return sorted.map(({ first }) => first.sampled).find((item) => item.kind === "function");
}

/**
 * What stands next to a function, wherever it is on a path. A sample counts once for each.
 * @param {Model} model
 * @param {Row[]} rows
 * @param {Item} subject
 * @param {boolean} wantsCallers
 */
function neighboursOf(model, rows, subject, wantsCallers) {
	const end = model.source.item("mark", wantsCallers ? "(start of the stack)" : "(self)");
	/** @type {Map<Item, Neighbour>} */
	const neighbours = new Map();

	for (const row of rows) {
		for (
			let at = row.path.indexOf(subject.id);
			at >= 0;
			at = row.path.indexOf(subject.id, at + 1)
		) {
			const next = model.items[row.path[wantsCallers ? at - 1 : at + 1]];
			const item = !next || next.kind === "group" ? end : next;
			const neighbour = neighbours.get(item) ?? { item, now: 0, old: 0 };

			addOnce(neighbour, row);
			neighbours.set(item, neighbour);
		}
	}
	return [...neighbours.values()];
}

/** The callers or the callees: the nearest in a table, and all of them as a graph. */
class Wing {
	/** @type {Branch | undefined} */
	#tree;
	#wantsCallers;
	/** @type {Table<Neighbour>} */
	#table;
	#flame;

	/**
	 * @param {"callers" | "callees"} name
	 * @param {FlameActions} actions
	 */
	constructor(name, actions) {
		this.#wantsCallers = name === "callers";
		this.#table = new Table(area(`${name}-table`), FIRST_NEIGHBOURS);
		this.#flame = new Flame(area(`${name}-graph`), actions);
	}

	/**
	 * @param {Model} model
	 * @param {Row[]} rows
	 * @param {Item} subject
	 * @param {(item: Item) => void} choose
	 */
	show(model, rows, subject, choose) {
		const parts = rows.map((row) => {
			const at = row.path.indexOf(subject.id);
			return {
				...row,
				path: this.#wantsCallers ? row.path.subarray(0, at) : row.path.subarray(at + 1),
			};
		});

		this.#tree = new Branch(model, parts, this.#wantsCallers, subject);
		this.#table.show(
			[
				...amountColumns(model, (/** @type {Neighbour} */ entry) => entry, {
					whole: sumOf(rows),
				}),
				nameColumn(
					this.#wantsCallers ? "Called from" : "Calls",
					({ item }) => item,
					({ item }) => (item.kind === "function" ? () => choose(item) : undefined),
				),
			],
			neighboursOf(model, rows, subject, this.#wantsCallers),
			"It has no samples here.",
		);
	}

	/** @param {Search} [search] */
	draw(search) {
		if (this.#tree) this.#flame.draw(this.#tree, search);
	}
}

export class Callers {
	#wings;
	#choose;

	/**
	 * @param {(item: Item) => void} choose
	 * @param {(parent: Branch, children: Branch[], choose: (branch: Branch) => void) => void} list
	 * @param {(branch: Branch) => string} describe
	 */
	constructor(choose, list, describe) {
		/** @param {Branch} branch */
		const chooseFrame = ({ item }) => void (item.kind === "function" && choose(item));
		/** @type {FlameActions} */
		const actions = {
			choose: chooseFrame,
			list: (parent, children) => list(parent, children, chooseFrame),
			describe,
		};

		this.#choose = choose;
		this.#wings = [new Wing("callers", actions), new Wing("callees", actions)];
	}

	/**
	 * @param {Branch} scope
	 * @param {Item} subject
	 */
	show({ model, rows }, subject) {
		const its = rows.filter((row) => row.path.includes(subject.id));
		const self = sumOf(its.filter((row) => row.sampled === subject));

		area("subject").replaceChildren(
			element("h2", "", subject.name),
			element("p", "quiet", originOf(subject)),
			element(
				"p",
				"",
				`Total ${model.describe(sumOf(its))} · self ${model.describe(self)}`,
				element("span", "quiet", " · the tables give shares of its total"),
			),
		);
		for (const wing of this.#wings) wing.show(model, its, subject, this.#choose);
	}

	/** @param {Search} [search] */
	draw(search) {
		for (const wing of this.#wings) wing.draw(search);
	}
}
