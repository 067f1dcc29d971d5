// SPDX-License-Identifier: GPL-3.0-or-later
// Choosing a range of time on the lanes, and a second one to compare it with.

import { area, button, element, titled } from "./dom.js";
import { durationText, rangeText, share } from "./text.js";

/** @import { Span } from "./address.js" */
/** @import { Axis } from "./axis.js" */

/** @param {Span} span */
function spanText({ from, to }) {
	const length = to - from < 120 ? `${to - from} s` : durationText(1000 * (to - from));
	const text = rangeText(1000 * from, 1000 * to);

	// The header has the day, unless the range passes midnight.
	return `${/ to \d\d:/.test(text) ? text.slice(11) : text} (${length})`;
}

export class Ranges {
	/** @type {Span[]} */
	#chosen = [];
	/** @type {Span[] | undefined} while the pointer or a key is held */
	#draft;
	/** Whether the next range is to be the second. */
	#isComparing = false;
	#box = area("lanes");
	#axis;
	#choose;
	#namesSides;

	/**
	 * @param {Axis} axis
	 * @param {boolean} namesSides whether two ranges are the sides of a diff
	 * @param {(spans: Span[]) => void} choose
	 */
	constructor(axis, namesSides, choose) {
		this.#axis = axis;
		this.#namesSides = namesSides;
		this.#choose = choose;
		this.#box.addEventListener("pointerdown", (event) => this.#drag(event));
		this.#box.addEventListener("keydown", (event) => this.#nudge(event));
		this.#box.addEventListener("keyup", () => this.#commit());
	}

	/** @param {Span[]} spans */
	show(spans) {
		this.#chosen = spans;
		this.#isComparing &&= spans.length === 1;
		this.#paint();
	}

	#commit() {
		const spans = this.#draft;

		this.#draft = undefined;
		if (spans) this.#choose(spans);
	}

	/**
	 * @param {boolean} isSecond
	 * @param {number} a
	 * @param {number} b
	 */
	#propose(isSecond, a, b) {
		this.#draft = [...(isSecond ? this.#chosen.slice(0, 1) : []), this.#axis.span(a, b)];
		this.#paint();
	}

	/** @param {PointerEvent} down */
	#drag(down) {
		const chart = down.target instanceof Element && down.target.closest(".chart");
		if (!chart || down.button) return;

		const { left, width } = chart.getBoundingClientRect();
		/** @param {PointerEvent} event */
		const under = (event) => this.#axis.at(share(event.clientX - left, width));
		/** @param {PointerEvent} event */
		const follow = (event) =>
			this.#propose(down.shiftKey || this.#isComparing, under(down), under(event));
		const held = new AbortController();
		const { signal } = held;

		down.preventDefault();
		this.#box.setPointerCapture(down.pointerId);
		this.#box.addEventListener("pointermove", follow, { signal });
		this.#box.addEventListener("lostpointercapture", () => (held.abort(), this.#commit()), {
			signal,
		});
		follow(down);
	}

	/**
	 * The arrows move the last range by a step, or with Shift its end.
	 * @param {KeyboardEvent} event
	 */
	#nudge(event) {
		const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
		if (!way || event.target !== this.#box || !this.#axis.width || event.altKey) return;

		const spans = this.#draft ?? this.#chosen;
		const limit = this.#axis.steps.length - 1;
		let [first, last] = this.#axis.ends(spans.at(-1)) ?? [-way, -way];

		if (event.shiftKey && spans.length) last = Math.min(Math.max(last + way, first), limit);
		else if (first + way >= 0 && last + way <= limit) [first, last] = [first + way, last + way];
		event.preventDefault();
		this.#propose(spans.length > 1 || this.#isComparing, first, last);
	}

	#paint() {
		const spans = [...(this.#draft ?? this.#chosen)].sort((a, b) => a.from - b.from);
		const { lefts, width } = this.#axis;

		["first", "second"].forEach((name, i) => {
			const ends = this.#axis.ends(spans[i]);
			const [left, right] = ends ? [lefts[ends[0]], lefts[ends[1]] + 1] : [0, 0];

			this.#box.style.setProperty(`--${name}-left`, `${100 * share(left, width)}%`);
			this.#box.style.setProperty(`--${name}-width`, `${100 * share(right - left, width)}%`);
		});
		this.#box.classList.toggle("comparing", spans.length > 1);
		area("ranges").replaceChildren(
			...spans.map((span, i) => this.#chip(span, spans, i)),
			this.#prompt(spans),
		);
	}

	/**
	 * @param {Span} span
	 * @param {Span[]} spans
	 * @param {number} index
	 */
	#chip(span, spans, index) {
		const side = spans.length > 1 && this.#namesSides ? ["Before: ", "After: "][index] : "";
		const remove = () => this.#choose(spans.filter((each) => each !== span));

		return titled("Drop this range", button("chip", remove, side + spanText(span)));
	}

	/** @param {Span[]} spans */
	#prompt(spans) {
		const compare = () => {
			this.#isComparing = true;
			this.#paint();
			this.#box.focus();
		};

		if (!this.#axis.width || spans.length > 1) return "";
		if (!spans.length)
			return element("span", "quiet", "Drag over the timeline to choose a time");
		if (this.#isComparing) return element("strong", "", "Drag over the second range");
		return titled("Or drag with Shift held", button("", compare, "Compare with…"));
	}
}
