// SPDX-License-Identifier: GPL-3.0-or-later
// Which items, and so which samples and frames, a search matches.

import { sumsBy } from "./model.js";

/** @import { Model, Row } from "./model.js" */
/** @import { Item } from "./source.js" */
/** @import { Branch } from "./tree.js" */

const IMAGE_PREFIX = "image:";

/**
 * Case matters only in a whole name, or if the query holds a capital.
 * @param {string} query
 * @param {string} mode
 * @returns {(text: string) => boolean}
 */
function matcherOf(query, mode) {
	if (mode === "name") return (text) => text === query;

	const pattern = mode === "regex" ? query : query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
	// The capital in a class such as \S is no letter to look for.
	const letters = pattern.replace(/\\./g, "");
	const compiled = new RegExp(pattern, letters === letters.toLowerCase() ? "i" : "");

	return (text) => compiled.test(text);
}

export class Search {
	/** Why the query makes no sense, if it does not. */
	problem = "";

	/**
	 * @param {Model} model
	 * @param {string} query
	 * @param {string} mode "name", "regex", or else text
	 * @param {Item} [only] the one item to find, in place of those that the query would
	 */
	constructor(model, query, mode, only) {
		const trimmed = query.trim();
		const byImage = trimmed.startsWith(IMAGE_PREFIX);
		/** @type {(text: string) => boolean} */
		let test = () => false;

		try {
			if (!only)
				test = matcherOf(trimmed.slice(byImage ? IMAGE_PREFIX.length : 0).trim(), mode);
		} catch (error) {
			if (!(error instanceof SyntaxError)) throw error;
			this.problem = `Not a regular expression: ${error.message.replace(/.*: /s, "")}`;
		}
		this.only = only;
		this.hits = model.items.map(({ id, kind, name, image, unnamed }) => {
			if (only) return id === only.id;
			if (byImage) return image !== undefined && (test(image.path) || test(image.name));
			if (unnamed && /^\(?no symbols\)?$/i.test(trimmed)) return true;
			return kind !== "root" && test(name.trim());
		});
	}

	/** @param {Item} item */
	matches(item) {
		return this.hits[item.id] ?? false;
	}

	/**
	 * The rows with a match anywhere on their path, so that each sample counts once.
	 * @param {Row[]} rows
	 */
	filter(rows) {
		return rows.filter((row) => row.path.some((id) => this.hits[id]));
	}

	/**
	 * The depth of a row's first match below a branch, or 0 if it has none there.
	 * @param {Branch} branch
	 * @param {Row} row
	 */
	depthBelow(branch, row) {
		for (let depth = branch.depth; depth < row.path.length; depth++)
			if (this.hits[branch.next(row, depth) ?? -1]) return depth + 1;
		return 0;
	}

	/**
	 * Whether a branch is a match, or has one below it.
	 * @param {Branch} branch
	 */
	isWithin(branch) {
		return this.matches(branch.item) || branch.rows.some((row) => this.depthBelow(branch, row));
	}

	/**
	 * The matching frames below a branch, largest first, but for those within another match.
	 * Each is a function that finds its branch, so that only those that are visited are made.
	 * @param {Branch} top
	 */
	places(top) {
		const rows = top.rows.filter((row) => this.depthBelow(top, row));
		const sums = sumsBy(rows, (row) => {
			const depth = this.depthBelow(top, row);
			return (top.inverted ? row.path.subarray(-depth) : row.path.subarray(0, depth)).join();
		});

		return [...sums.values()]
			.sort((a, b) => top.model.size(b) - top.model.size(a))
			.map(
				({ first }) =>
					() =>
						top.descend(first, this.depthBelow(top, first)),
			);
	}
}
