// SPDX-License-Identifier: GPL-3.0-or-later
// The call tree. A branch splits its rows only when asked for its children, so the cost of a
// picture follows what is wide enough to see and not the size of the profile.

import { tokenOf } from "./address.js";
import { sumOf } from "./model.js";

/** @import { Model, Row } from "./model.js" */
/** @import { Item } from "./source.js" */

export class Branch {
	/** @type {Branch[] | undefined} */
	#children;

	/**
	 * @param {Model} model
	 * @param {Row[]} rows
	 * @param {boolean} inverted whether children are callers
	 * @param {Item} item
	 * @param {Branch} [parent]
	 */
	constructor(model, rows, inverted, item = model.source.root, parent) {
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

	/** The samples that were taken in its own function. */
	get own() {
		return sumOf(this.rows.filter((row) => row.path.length - row.tail === this.depth));
	}

	/** From the root to this branch. */
	get lineage() {
		/** @type {Branch[]} */
		const branches = [this];
		for (let above = this.parent; above; above = above.parent) branches.push(above);
		return branches.reverse();
	}

	/**
	 * The way to this branch, for the address.
	 * @param {number} depth of the branch that it starts from
	 */
	route(depth = 0) {
		return this.lineage
			.slice(depth + 1)
			.map((branch) => tokenOf(branch.item))
			.join(".");
	}

	/**
	 * The branch that a route leads to from here, or the last one on the way that has samples.
	 * @param {string} route
	 */
	follow(route) {
		/** @type {Branch} */
		let at = this;

		for (const token of route ? route.split(".") : []) {
			const next = at.children.find((child) => tokenOf(child.item) === token);

			if (!next) break;
			at = next;
		}
		return at;
	}

	/**
	 * The branch at a depth that holds one of this branch's rows.
	 * @param {Row} row
	 * @param {number} depth
	 */
	descend(row, depth) {
		/** @type {Branch} */
		let at = this;

		for (let level = this.depth; level < depth; level++) {
			const id = at.next(row);
			at = at.children.find((child) => child.item.id === id) ?? at;
		}
		return at;
	}

	/**
	 * The id of the item that follows a depth on a row's path.
	 * @param {Row} row
	 * @param {number} depth
	 * @returns {number | undefined}
	 */
	next({ path }, depth = this.depth) {
		if (depth >= path.length) return undefined;
		return path[this.inverted ? path.length - 1 - depth : depth];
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
			([id, rows]) => new Branch(this.model, rows, this.inverted, this.model.items[id], this),
		).sort((a, b) => b.size - a.size || (a.item.name < b.item.name ? -1 : 1));
	}
}
