// SPDX-License-Identifier: GPL-3.0-or-later
// The samples of one event, with both sides of a diff in the same terms.

import { share, visible } from "./text.js";

/** @import { Export, Image, Profile, Sample } from "./document.js" */

/**
 * Anything that a frame of the graph can stand for.
 * @typedef {object} Item
 * @property {number} id
 * @property {"root" | "domain" | "application" | "mark" | "function"} kind
 * @property {string} name
 * @property {Image} [image]
 * @property {boolean} [unnamed]
 * @property {boolean} [inlined]
 * @property {string} [note] a source position, or what a mark means
 */

/**
 * Equal samples.
 * @typedef {object} Row
 * @property {number[]} path item ids: domain, application, marks, then the stack from the outside
 * @property {number} count in the profile
 * @property {number} old in the baseline
 * @property {Sample} sample
 */

/** @typedef {{ count: number, old: number }} Counts */

const MARKS = /** @type {const} */ ([
	["estimated", "counted by hardware, and shared among functions as the timer saw them"],
	["truncated", "the outer frames of these stacks are missing"],
]);

/** @param {Counts[]} parts */
export function sumOf(parts) {
	const sum = { count: 0, old: 0 };
	for (const part of parts) addTo(sum, part);
	return sum;
}

/**
 * @param {Counts} sum
 * @param {Counts} part
 */
export function addTo(sum, part) {
	sum.count += part.count;
	sum.old += part.old;
}

/** @param {Export} source */
export function eventNames(source) {
	const events = [...source.profile.events, ...(source.baseline?.events ?? [])];
	return [...new Set(events.map((event) => event.name))];
}

export class Model {
	/** @type {Item[]} */
	items = [];
	/** @type {Row[]} */
	rows = [];
	/** @type {Map<string, number>} */
	#ids = new Map();

	/**
	 * @param {Export} source
	 * @param {string} eventName
	 */
	constructor(source, eventName) {
		this.source = source;
		this.eventName = eventName;
		this.event = source.profile.events.find((event) => event.name === eventName);
		this.isDiff = source.baseline !== undefined;
		this.root = this.items[this.#idOf("", { kind: "root", name: "all" })];
		this.#read(source.profile, false);
		if (source.baseline) this.#read(source.baseline, true);
		this.total = sumOf(this.rows);
		this.hasStacks = this.rows.some((row) => row.sample.stack.length > 1);
	}

	/**
	 * How much room samples get. In a diff both sides count, so what has gone is still seen.
	 * @param {Counts} counts
	 */
	size(counts) {
		return this.newShare(counts) + this.oldShare(counts);
	}

	/** @param {Counts} counts */
	newShare(counts) {
		return share(counts.count, this.total.count);
	}

	/** @param {Counts} counts */
	oldShare(counts) {
		return share(counts.old, this.total.old);
	}

	/** @param {Counts} counts */
	change(counts) {
		return this.newShare(counts) - this.oldShare(counts);
	}

	/**
	 * The function in which the samples of a row were taken.
	 * @param {Row} row
	 */
	leaf(row) {
		return this.items[row.path[row.path.length - 1]];
	}

	/**
	 * @param {string} key
	 * @param {Omit<Item, "id">} item
	 */
	#idOf(key, item) {
		let id = this.#ids.get(key);
		if (id === undefined) {
			id = this.items.length;
			this.#ids.set(key, id);
			this.items.push({ ...item, id, name: visible(item.name) });
		}
		return id;
	}

	/**
	 * @param {Profile} profile
	 * @param {Profile["functions"][number]} fn
	 */
	#functionId(profile, fn) {
		const image = profile.images[fn.image];
		const name = fn.name ?? (image.name.startsWith("[") ? image.name : `[${image.name}]`);
		// Two builds that are compared often lie in different folders.
		const place = this.isDiff ? image.name : image.path;

		return this.#idOf(`${fn.inlined ? "inlined" : "function"}\0${place}\0${name}`, {
			kind: "function",
			name,
			image,
			unnamed: fn.name === null,
			inlined: fn.inlined,
			note: fn.file ? `${fn.file}:${fn.line}` : undefined,
		});
	}

	/**
	 * @param {"domain" | "application" | "mark"} kind
	 * @param {string} name
	 * @param {string} [note]
	 */
	#groupId(kind, name, note) {
		return this.#idOf(`${kind}\0${name}`, { kind, name, note });
	}

	/**
	 * @param {Profile} profile
	 * @param {boolean} isOld
	 */
	#read(profile, isOld) {
		const event = profile.events.findIndex((each) => each.name === this.eventName);
		const functions = profile.functions.map((fn) => this.#functionId(profile, fn));
		const domains = profile.domains.map((domain) => this.#groupId("domain", domain.name));

		for (const sample of profile.samples) {
			if (sample.event !== event) continue;

			const path = [domains[sample.domain], this.#groupId("application", sample.application)];
			for (const [mark, note] of MARKS)
				if (sample[mark]) path.push(this.#groupId("mark", `[${mark}]`, note));
			for (const fn of sample.stack) path.push(functions[fn]);
			this.rows.push({
				path,
				count: isOld ? 0 : sample.count,
				old: isOld ? sample.count : 0,
				sample,
			});
		}
	}
}

/**
 * The class that gives an item its colour.
 * @param {Item} item
 */
export function colourOf(item) {
	return item.kind === "function" ? (item.image?.mode ?? "unplaced") : item.kind;
}
