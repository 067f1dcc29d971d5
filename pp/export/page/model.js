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
const ESTIMATED_PROCESS =
	"counted by hardware in these functions, and shared among processes and callers as the timer saw them";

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

/**
 * Its name, after that of its guest if it lies inside one: "web01:nginx".
 * @param {Image} image
 */
export function imageTitle({ name, path, guest }) {
	return guest === undefined ? name : path.replace(/:\/.*/s, () => `:${name}`);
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
	/** @type {Map<string, Map<string, number>>} */
	#scopes = new Map();

	/**
	 * @param {Export} source
	 * @param {string} eventName
	 */
	constructor(source, eventName) {
		this.source = source;
		this.eventName = eventName;
		this.event = source.profile.events.find((event) => event.name === eventName);
		this.isDiff = source.baseline !== undefined;
		this.root = this.items[this.#groupId("root", "all")];
		this.#read(source.profile, false);
		if (source.baseline) this.#read(source.baseline, true);
		this.total = sumOf(this.rows);

		const stacked = sumOf(this.rows.filter((row) => row.sample.stack.length > 1));
		this.hasStacks = this.size(stacked) > 0;
		this.isMostlyFlat = this.size(stacked) < this.size(this.total) / 2;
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
	 * The ids of the items in a scope, by their names.
	 * @param {string} key
	 */
	#scope(key) {
		const scope = this.#scopes.get(key) ?? new Map();

		this.#scopes.set(key, scope);
		return scope;
	}

	/**
	 * Finds an item, or adds it.
	 * @param {Map<string, number>} scope
	 * @param {Item["kind"]} kind
	 * @param {string} name
	 * @param {Partial<Item>} [facts]
	 */
	#idOf(scope, kind, name, { image, unnamed, inlined, note } = {}) {
		let id = scope.get(name);

		if (id === undefined) {
			id = this.items.length;
			scope.set(name, id);
			this.items.push({ id, kind, name: visible(name), image, unnamed, inlined, note });
		}
		return id;
	}

	/**
	 * @param {Item["kind"]} kind
	 * @param {string} name
	 * @param {string} [note]
	 */
	#groupId(kind, name, note) {
		return this.#idOf(this.#scope(kind), kind, name, { note });
	}

	/** @param {Profile} profile */
	#functionIds(profile) {
		const scopes = profile.images.map((image) => {
			// Two builds that are compared often lie in different folders.
			const place = this.isDiff ? imageTitle(image) : image.path;
			return {
				called: this.#scope(`called ${place}`),
				inlined: this.#scope(`inlined ${place}`),
			};
		});

		return profile.functions.map((fn) => {
			const image = profile.images[fn.image];
			const name = fn.name ?? (image.name.startsWith("[") ? image.name : `[${image.name}]`);

			return this.#idOf(
				scopes[fn.image][fn.inlined ? "inlined" : "called"],
				"function",
				name,
				{
					image,
					unnamed: fn.name === null,
					inlined: fn.inlined,
					note: fn.file ? `${fn.file}:${fn.line}` : undefined,
				},
			);
		});
	}

	/**
	 * @param {Profile} profile
	 * @param {boolean} isOld
	 */
	#read(profile, isOld) {
		const event = profile.events.findIndex((each) => each.name === this.eventName);
		const functions = this.#functionIds(profile);
		const domains = profile.domains.map((domain) => this.#groupId("domain", domain.name));

		for (const sample of profile.samples) {
			if (sample.event !== event) continue;

			const groups = [
				domains[sample.domain],
				this.#groupId("application", sample.application),
			];
			for (const [mark, note] of MARKS) {
				if (mark === "estimated" && sample.function_measured)
					groups.push(this.#groupId("mark", "[estimated process]", ESTIMATED_PROCESS));
				else if (sample[mark]) groups.push(this.#groupId("mark", `[${mark}]`, note));
			}
			this.rows.push({
				path: groups.concat(sample.stack.map((fn) => functions[fn])),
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
