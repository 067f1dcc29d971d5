// SPDX-License-Identifier: GPL-3.0-or-later
// The samples of one event in the chosen time, grouped, with both sides of a diff in the same terms.

import { MARKS } from "./marks.js";
import { isOfStack } from "./source.js";
import { changeText, countText, percentText, secondsText, share } from "./text.js";

/** @import { Span } from "./address.js" */
/** @import { Context } from "./document.js" */
/** @import { Item, Metric, Source } from "./source.js" */

/**
 * How much something has now, and how much it had before, in the metric's unit.
 * @typedef {{ now: number, old: number }} Amounts
 */

/**
 * Equal samples of one side.
 * @typedef {object} Row
 * @property {number} now
 * @property {number} old
 * @property {number} count
 * @property {number} weight in the event's unit
 * @property {Uint32Array} path item ids: groups, marks, the stack from the outside in, any cause
 * @property {number} tail how many items of the path follow the sampled function
 * @property {Item} sampled the innermost function
 * @property {Context} context
 */

/**
 * What makes one side: the samples of a side of the document that lie in any of the spans.
 * @typedef {{ side: number, spans: Span[] }} Selection
 */

const BLOCK_ITEMS = 100000;

/** @param {Amounts[]} parts */
export function sumOf(parts) {
	const sum = { now: 0, old: 0 };
	for (const part of parts) addTo(sum, part);
	return sum;
}

/**
 * @param {Amounts} sum
 * @param {Amounts} part
 */
export function addTo(sum, part) {
	sum.now += part.now;
	sum.old += part.old;
}

/**
 * Adds a row unless it was the last one added, so that recursion counts a sample once.
 * @param {Amounts & { lastRow?: Row }} sum
 * @param {Row} row
 */
export function addOnce(sum, row) {
	if (sum.lastRow !== row) addTo(sum, row);
	sum.lastRow = row;
}

/**
 * Adds up the rows that have the same key.
 * @template Key
 * @param {Row[]} rows
 * @param {(row: Row) => Key} keyOf
 */
export function sumsBy(rows, keyOf) {
	/** @type {Map<Key, Amounts & { first: Row }>} */
	const sums = new Map();

	for (const row of rows) {
		const key = keyOf(row);
		const sum = sums.get(key);

		if (sum) addTo(sum, row);
		else sums.set(key, { now: row.now, old: row.old, first: row });
	}
	return sums;
}

/**
 * The new side, and the old one if there is one. Of two spans the earlier is the old side. In a
 * diff of two profiles, each is narrowed by the spans that touch it, if any do.
 * @param {Source} source
 * @param {Span[]} spans
 * @returns {Selection[]}
 */
function selectionsOf({ digest }, spans) {
	if (digest.sides.length > 1)
		return digest.sides.map(({ start_ms, end_ms }, side) => ({
			side,
			spans: spans.filter(({ from, to }) => 1000 * from < end_ms && 1000 * to > start_ms),
		}));
	if (spans.length < 2) return [{ side: 0, spans }];
	return [...spans].sort((a, b) => b.from - a.from).map((span) => ({ side: 0, spans: [span] }));
}

export class Model {
	/** @type {Row[]} */
	rows = [];
	/** @type {Row[]} Those that have nothing to add to a time, as their own is not known. */
	untimed = [];
	/** @type {Map<Context, { groups: Item[], marks: Item[], cause?: Item }>} */
	#surroundings = new Map();
	#block = new Uint32Array();
	#used = 0;

	/**
	 * @param {Source} source
	 * @param {Metric} metric
	 * @param {string[]} keys
	 * @param {Span[]} spans
	 */
	constructor(source, metric, keys, spans) {
		this.source = source;
		this.items = source.items;
		this.metric = metric;
		this.keys = keys;
		this.selections = selectionsOf(source, spans);
		this.isDiff = this.selections.length > 1;
		this.selections.forEach((selection, i) => this.#read(selection, i > 0));
		this.total = sumOf(this.rows);
		this.stacked = this.size(sumOf(this.rows.filter((row) => this.#hasCaller(row))));
		this.isMostlyFlat = this.stacked < this.size(this.total) / 2;
	}

	/**
	 * How much room samples get. In a diff both sides count, so what has gone is still seen.
	 * @param {Amounts} amounts
	 */
	size(amounts) {
		return this.newShare(amounts) + this.oldShare(amounts);
	}

	/** @param {Amounts} amounts */
	newShare(amounts) {
		return share(amounts.now, this.total.now);
	}

	/** @param {Amounts} amounts */
	oldShare(amounts) {
		return share(amounts.old, this.total.old);
	}

	/** @param {Amounts} amounts */
	change(amounts) {
		return this.newShare(amounts) - this.oldShare(amounts);
	}

	/**
	 * "1,200" or "0.120 s".
	 * @param {number} amount
	 */
	figure(amount) {
		return this.metric.isTime ? secondsText(amount) : countText(amount);
	}

	/**
	 * "1,200 samples" or "0.120 s".
	 * @param {number} amount
	 */
	quantity(amount) {
		if (this.metric.isTime) return this.figure(amount);
		return `${this.figure(amount)} sample${amount === 1 ? "" : "s"}`;
	}

	/**
	 * "120 samples, 12.00%", or in a diff "10.00% → 12.00% (+2.00 points)".
	 * @param {Amounts} amounts
	 */
	describe(amounts) {
		const now = percentText(this.newShare(amounts));

		if (!this.isDiff) return `${this.quantity(amounts.now)}, ${now}`;
		return `${percentText(this.oldShare(amounts))} → ${now} (${changeText(this.change(amounts))} points)`;
	}

	/** @param {Row} row */
	#hasCaller({ path, tail, context }) {
		return path.length - tail - this.keys.length - this.#surround(context).marks.length > 1;
	}

	/**
	 * @param {string} key
	 * @param {Context} context
	 * @param {Item} sampled
	 */
	#group(key, context, sampled) {
		return this.source.group(key, context, sampled, this.keys.includes("domain"));
	}

	/**
	 * The items that all samples of a context have around their stack.
	 * @param {Context} context
	 */
	#surround(context) {
		const { source } = this;
		let found = this.#surroundings.get(context);

		if (!found) {
			const marks = MARKS.filter((mark) => mark.isFrame && context.marks & mark.bit);

			found = {
				groups: this.keys.map((key) => this.#group(key, context, source.root)),
				marks: marks.map((mark) =>
					source.item("mark", `[${mark.name}]`, { note: mark.meaning }),
				),
				cause: source.cause(context),
			};
			this.#surroundings.set(context, found);
		}
		return found;
	}

	/**
	 * Paths share large blocks, since an array of its own for each is several times as slow.
	 * @param {number} length
	 */
	#allot(length) {
		if (this.#used + length > this.#block.length)
			[this.#block, this.#used] = [new Uint32Array(length + BLOCK_ITEMS), 0];
		return this.#block.subarray(this.#used, (this.#used += length));
	}

	/**
	 * @param {Context} context
	 * @param {number} call
	 * @param {Item} sampled
	 */
	#pathOf(context, call, sampled) {
		const { callers, callees } = this.source.digest;
		const { groups, marks, cause } = this.#surround(context);
		const depth = this.source.depths[call];
		const start = groups.length + marks.length;
		const path = this.#allot(start + depth + (cause ? 1 : 0));

		this.keys.forEach((key, i) => {
			path[i] = (isOfStack(key) ? this.#group(key, context, sampled) : groups[i]).id;
		});
		marks.forEach((mark, i) => (path[groups.length + i] = mark.id));
		for (let i = start + depth - 1, at = call; i >= start; i--, at -= callers[at])
			path[i] = callees[at];
		if (cause) path[start + depth] = cause.id;
		return { path, tail: cause ? 1 : 0 };
	}

	/**
	 * @param {Selection} selection
	 * @param {boolean} isOld
	 */
	#read({ side, spans }, isOld) {
		const { source } = this;
		const { digest } = source;
		/** @param {number} second */
		const isSelected = (second) => spans.some(({ from, to }) => from <= second && second < to);

		source.eachRow(this.metric.event, (call, context, first, end) => {
			let [count, weight] = [0, 0];

			if (context.side !== side) return;
			for (let tick = first; tick < end; tick++) {
				const step = digest.tick_steps[tick];

				if (spans.length && !(step && isSelected(source.secondOf(step)))) continue;
				count += digest.tick_counts[tick];
				weight += digest.tick_weights[tick];
			}
			if (!count && !weight) return;

			const amount = this.metric.isTime ? weight : count;
			const sampled = this.items[digest.callees[call]];
			const { path, tail } = this.#pathOf(context, call, sampled);
			const [now, old] = isOld ? [0, amount || count] : [amount || count, 0];

			(amount ? this.rows : this.untimed).push({
				now,
				old,
				count,
				weight,
				path,
				tail,
				sampled,
				context,
			});
		});
	}
}
