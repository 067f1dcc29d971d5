// SPDX-License-Identifier: GPL-3.0-or-later
// Which items, and so which samples, a search matches.

/** @import { Item, Model, Row } from "./model.js" */

const IMAGE_PREFIX = "image:";

/**
 * Names are full of brackets and stars, so a query matches both as it stands and as a pattern.
 * Case matters only if it holds a capital.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcherOf(query) {
	const flags = query === query.toLowerCase() ? "i" : "";
	const literal = new RegExp(quotePattern(query), flags);
	let pattern = literal;

	// As a pattern, the name of unnamed code would be a class that matches nearly everything.
	if (!/^\[[^\]]*\]$/.test(query)) {
		try {
			pattern = new RegExp(query, flags);
		} catch {
			// Not a pattern, or not yet.
		}
	}
	return (text) => literal.test(text) || pattern.test(text);
}

/** @param {string} text */
export function quotePattern(text) {
	return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export class Search {
	/**
	 * @param {Model} model
	 * @param {string} query
	 */
	constructor(model, query) {
		const byImage = query.startsWith(IMAGE_PREFIX);
		const test = matcherOf(byImage ? query.slice(IMAGE_PREFIX.length) : query);

		this.hits = model.items.map((item) => {
			if (byImage) return item.image !== undefined && test(item.image.path);
			return item.kind !== "root" && test(item.name);
		});
	}

	/** @param {Item} item */
	matches(item) {
		return this.hits[item.id];
	}

	/**
	 * The rows with a match anywhere on their path, so that each sample counts once.
	 * @param {Row[]} rows
	 */
	filter(rows) {
		return rows.filter((row) => row.path.some((id) => this.hits[id]));
	}
}
