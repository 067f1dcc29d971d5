// SPDX-License-Identifier: GPL-3.0-or-later
// Where each step of time lies on the timeline. A long time without a recording is drawn short.

/** @import { Span } from "./address.js" */
/** @import { Source } from "./source.js" */

/** No gap is drawn longer than this share of the recorded time. */
const LONGEST_GAP = 0.05;

export class Axis {
	/** @type {number[]} By position: the left edge of each recorded step, with a step as 1. */
	lefts = [];
	/** @type {number[]} The middle of each gap that is drawn short. */
	breaks = [];
	width = 0;
	#source;

	/** @param {Source} source */
	constructor(source) {
		const recorded = new Set(source.digest.tick_steps);

		for (const { runs } of source.digest.sides)
			for (let i = 0; i < runs.length; i += 2)
				for (let step = runs[i]; step < runs[i + 1]; step++) recorded.add(step);
		recorded.delete(0);
		this.#source = source;
		this.steps = [...recorded].sort((a, b) => a - b);
		this.positions = new Map(this.steps.map((step, position) => [step, position]));
		this.steps.forEach((step, position) => {
			const gap = position ? step - this.steps[position - 1] - 1 : 0;
			const drawn = Math.min(gap, Math.ceil(LONGEST_GAP * this.steps.length));

			if (drawn < gap) this.breaks.push(this.width + drawn / 2);
			this.lefts.push(this.width + drawn);
			this.width += drawn + 1;
		});
	}

	/**
	 * The position of the step at a fraction of the width.
	 * @param {number} fraction
	 */
	at(fraction) {
		return Math.max(
			this.lefts.findLastIndex((left) => left <= fraction * this.width),
			0,
		);
	}

	/**
	 * The time that the steps at two positions, and those between them, cover.
	 * @param {number} a
	 * @param {number} b
	 * @returns {Span}
	 */
	span(a, b) {
		return {
			from: this.#source.secondOf(this.steps[Math.min(a, b)]),
			to: this.#source.secondOf(this.steps[Math.max(a, b)] + 1),
		};
	}

	/**
	 * The positions of the first and the last step of a span, if it has any.
	 * @param {Span} [span]
	 */
	ends(span) {
		/** @param {number} step */
		const isIn = (step) => {
			const second = this.#source.secondOf(step);
			return span !== undefined && span.from <= second && second < span.to;
		};
		const first = this.steps.findIndex(isIn);

		return first < 0 ? undefined : [first, this.steps.findLastIndex(isIn)];
	}
}
