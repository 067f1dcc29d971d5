// SPDX-License-Identifier: GPL-3.0-or-later
// The call tree. A branch splits its rows only when asked for its children, so the cost of a
// picture follows what is wide enough to see and not the size of the profile.

import { sumOf } from "./model.js";

/** @import { Item, Model, Row } from "./model.js" */

export class Branch {
	/** @type {Branch[] | undefined} */
	#children;

	/**
	 * @param {Model} model
	 * @param {Row[]} rows
	 * @param {boolean} inverted whether children are callers
	 * @param {Branch} [parent]
	 * @param {Item} item
	 */
	constructor(model, rows, inverted, parent, item = model.root) {
		this.model = model;
		this.rows = rows;
		this.inverted = inverted;
		this.parent = parent;
		this.item = item;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.total = sumOf(rows);
		this.size = model.size(this.total);
	}

	/** Largest first. */
	get children() {
		return (this.#children ??= this.#split());
	}

	/** The samples that belong to no child. */
	get own() {
		return sumOf(this.rows.filter((row) => row.path.length === this.depth));
	}

	/** From the root to this branch. */
	get lineage() {
		/** @type {Branch[]} */
		const branches = [this];
		for (let above = this.parent; above; above = above.parent) branches.push(above);
		return branches.reverse();
	}

	/**
	 * The id of the item that follows this branch on a row's path.
	 * @param {Row} row
	 * @returns {number | undefined}
	 */
	next(row) {
		if (this.depth >= row.path.length) return undefined;
		return row.path[this.inverted ? row.path.length - 1 - this.depth : this.depth];
	}

	#split() {
		/** @type {Map<number, Row[]>} */
		const groups = new Map();

		for (const row of this.rows) {
			const id = this.next(row);
			if (id === undefined) continue;

			const group = groups.get(id);
			if (group) group.push(row);
			else groups.set(id, [row]);
		}
		return Array.from(
			groups,
			([id, rows]) => new Branch(this.model, rows, this.inverted, this, this.model.items[id]),
		).sort((a, b) => b.size - a.size || (a.item.name < b.item.name ? -1 : 1));
	}
}
