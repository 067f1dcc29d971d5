// SPDX-License-Identifier: GPL-3.0-or-later
// The document, unpacked: its events, and an item for everything that a frame can stand for.

import { FOLDED, UNSAMPLED, UNTIMED } from "./marks.js";
import { visible } from "./text.js";

/** @import { Context, Digest, Image, Recorded } from "./document.js" */

/**
 * @typedef {object} Item
 * @property {number} id
 * @property {"root" | "group" | "mark" | "function" | "cause"} kind
 * @property {string} name
 * @property {string} [key] of a group
 * @property {Image} [image]
 * @property {boolean} [unnamed]
 * @property {boolean} [isRest] the unnamed code of its image that is not told apart
 * @property {boolean} [inlined]
 * @property {string} [note] a source position, or what a mark means
 */

/**
 * An event, and which of its amounts is shown.
 * @typedef {object} Metric
 * @property {string} name in the address
 * @property {string} title
 * @property {Recorded} event
 * @property {boolean} isTime whether its amounts are nanoseconds, and not samples
 */

/** The keys whose equal values, in different guests, are different things. */
const MACHINE_KEYS = ["process", "pid", "thread", "tid", "cgroup", "image"];
const NUMBERS_OF_FUNCTION = 5;
const INLINED = 1;
const UNNAMED = 2;

/** @param {string} base64 */
export async function unpack(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);

	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
	return new Source(await new Response(stream).json());
}

export class Source {
	/** @type {Item[]} Functions come first, under the document's numbers. */
	items = [];
	/** @type {Map<string, Item>} */
	#others = new Map();
	#guests;

	/** @param {Digest} digest */
	constructor(digest) {
		const domains = digest.sides.flatMap((side) => side.domains);

		this.digest = digest;
		this.#guests = new Set(domains.filter((each) => !each.local).map((each) => each.name));
		this.folded = this.item("mark", `[${FOLDED.name}]`, { note: FOLDED.meaning });
		this.#addFunctions();
		this.root = this.item("root", "all");
		/** By call: how many functions its stack has. */
		this.depths = new Uint32Array(digest.callers.length);
		digest.callers.forEach((back, call) => {
			this.depths[call] = back ? this.depths[call - back] + 1 : 1;
		});
		this.metrics = this.#listMetrics();
	}

	/**
	 * Finds an item that is no function, or adds it.
	 * @param {Item["kind"]} kind
	 * @param {string} name
	 * @param {{ key?: string, note?: string }} [facts]
	 */
	item(kind, name, { key, note } = {}) {
		const identity = `${kind} ${key} ${name}`;
		let item = this.#others.get(identity);

		if (!item) {
			item = { id: this.items.length, kind, name: visible(name), key, note };
			this.items.push(item);
			this.#others.set(identity, item);
		}
		return item;
	}

	/**
	 * @param {Context} context
	 * @param {string} key
	 */
	value(context, key) {
		return this.digest.texts[context.values[this.digest.keys.indexOf(key)]];
	}

	/** @param {Context} context */
	domainOf(context) {
		return this.value(context, "domain") ?? "";
	}

	/** @param {Context} context */
	eventOf(context) {
		return this.digest.sides[context.side].events[context.event].name;
	}

	/**
	 * Visits each row of an event, with the range of its ticks.
	 * @param {Recorded} event
	 * @param {(call: number, context: Context, first: number, end: number) => void} visit
	 */
	eachRow({ name }, visit) {
		const { row_calls, row_contexts, row_ticks, contexts } = this.digest;

		for (let row = 0, first = 0; row < row_calls.length; first += row_ticks[row++]) {
			const context = contexts[row_contexts[row]];
			if (this.eventOf(context) === name)
				visit(row_calls[row], context, first, first + row_ticks[row]);
		}
	}

	/**
	 * The keys that some sample of an event has.
	 * @param {Recorded} event
	 */
	keysOf({ name }) {
		const contexts = this.digest.contexts.filter((context) => this.eventOf(context) === name);

		return this.digest.keys.filter(
			(key, i) => isOfStack(key) || contexts.some((context) => context.values[i]),
		);
	}

	/**
	 * The group that a sample has for a key of `opreport --by`.
	 * @param {string} key
	 * @param {Context} context
	 * @param {Item} sampled its innermost function
	 * @param {boolean} tellsDomain whether another key does
	 */
	group(key, context, sampled, tellsDomain) {
		const domain = this.domainOf(context);
		let name = this.value(context, key);

		if (key === "image") name = sampled.image?.name ?? sampled.name;
		if (key === "function") name = sampled.isRest ? "(no symbols)" : sampled.name;
		if (context.marks & UNSAMPLED && key !== "domain" && key !== "image") name = "[unsampled]";
		else if (name === null) name = "(unknown)";
		else if (!tellsDomain && this.#isOwnTo(domain, key) && !name.startsWith(`${domain}-`))
			name += ` (${domain})`;
		return this.item("group", name, { key });
	}

	/**
	 * Why a guest entered Xen or waited, as the innermost frame.
	 * @param {Context} context
	 */
	cause(context) {
		const behind = this.value(context, "behind");
		const name = this.value(context, "reason") ?? (behind && `behind ${behind}`);

		return name ? this.item("cause", name) : undefined;
	}

	/**
	 * When a step begins, in seconds since the epoch.
	 * @param {number} step
	 */
	secondOf(step) {
		return this.digest.start_s + (step - 1) * this.digest.step_s;
	}

	#addFunctions() {
		const { functions, images, texts } = this.digest;
		const names = texts.map((text) => text && visible(text));

		for (let at = 0; at < functions.length; at += NUMBERS_OF_FUNCTION) {
			const [name, position, flags, file, line] = functions.slice(
				at,
				at + NUMBERS_OF_FUNCTION,
			);
			const image = images[position];

			this.items.push({
				id: this.items.length,
				kind: "function",
				name:
					names[name] ??
					visible(image.name.startsWith("[") ? image.name : `[${image.name}]`),
				image,
				unnamed: (flags & UNNAMED) > 0,
				isRest: !name,
				inlined: (flags & INLINED) > 0,
				note: file ? `${texts[file]}:${line}` : undefined,
			});
		}
	}

	/**
	 * @param {string} domain
	 * @param {string} key
	 */
	#isOwnTo(domain, key) {
		return this.digest.parts_guests && this.#guests.has(domain) && MACHINE_KEYS.includes(key);
	}

	/** Waiting is ranked by its time. Exits into Xen have both a time and a count. */
	#listMetrics() {
		const all = this.digest.sides.flatMap((side) => side.events);
		const events = all.filter((event) => all.find(({ name }) => name === event.name) === event);
		/** @param {Recorded} event */
		const rank = (event) =>
			Number(event.unit === "nanoseconds" && event.measure !== "cpu-time");

		return events
			.sort((a, b) => rank(a) - rank(b))
			.flatMap((event) => {
				const { name } = event;
				/** @type {(suffix: string, words: string, isTime: boolean) => Metric} */
				const metric = (suffix, words, isTime) => ({
					name: name + suffix,
					title: visible(name) + words,
					event,
					isTime,
				});
				const isTimed = this.digest.contexts.some(
					(context) => this.eventOf(context) === name && !(context.marks & UNTIMED),
				);

				if (!rank(event)) return [metric("", "", false)];
				if (!isTimed) return [metric("", " (count)", false)];
				if (event.measure === "waiting-time") return [metric("", " (seconds)", true)];
				return [metric("", " (seconds)", true), metric(".count", " (count)", false)];
			});
	}
}

/**
 * Whether a sample's stack tells this key, and not its context.
 * @param {string} key
 */
export function isOfStack(key) {
	return key === "image" || key === "function";
}

/**
 * The classes that give an item its colour.
 * @param {Item} item
 */
export function colourOf({ kind, key, image }) {
	if (kind === "function") return image?.mode ?? "unplaced";
	if (kind === "cause") return "xen";
	return key === "domain" ? "domain" : kind;
}
