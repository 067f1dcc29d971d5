// SPDX-License-Identifier: GPL-3.0-or-later
// What the reader has chosen. It lives in the address, so a reload, a link and Back all have it.

/** @import { Item } from "./source.js" */

const DEFAULT_STATE = {
	view: "flame",
	event: "",
	/** Keys with commas between them, or "none". */
	by: "",
	/** Ranges, as FROM-TO in seconds since the epoch. */
	time: "",
	versus: "",
	/** Tokens with dots between them: the flame graph's zoom, and the bottom-up one within it. */
	zoom: "",
	up: "",
	search: "",
	mode: "",
	/** The token of a function that was clicked. The search then finds just that one. */
	only: "",
	/** The way on from the zoom to where a match can be read. It narrows no other view. */
	look: "",
	/** The token of the function whose callers are shown. */
	of: "",
};

/** @typedef {typeof DEFAULT_STATE} State */
/** @typedef {{ from: number, to: number }} Span */

/** A prime that leaves room in a number for one more character. */
const TOKEN_MODULUS = 2 ** 44 - 17;

/** @returns {State} */
export function readAddress() {
	const given = new URLSearchParams(location.hash.slice(1));
	const state = { ...DEFAULT_STATE };

	for (const name of /** @type {(keyof State)[]} */ (Object.keys(state)))
		state[name] = given.get(name) ?? state[name];
	return state;
}

/**
 * @param {State} state
 * @param {boolean} amends whether it takes the place of the last step, for Back
 */
export function writeAddress(state, amends) {
	const defaults = new Map(Object.entries(DEFAULT_STATE));
	const text = new URLSearchParams(
		Object.entries(state).filter(([name, value]) => value !== defaults.get(name)),
	);
	const hash = `#${text}`.replaceAll("%2C", ",");

	if (hash !== (location.hash || "#"))
		history[amends ? "replaceState" : "pushState"](null, "", hash);
}

/**
 * A short word for an item. It is made of its names, so a link also fits a page that is made again.
 * @param {Item} item
 */
export function tokenOf({ kind, key, name, image, inlined }) {
	const text = [kind, key, image?.domain, image?.path, inlined, name].join(" ");
	let hash = 0;

	for (let i = 0; i < text.length; i++) hash = (hash * 257 + text.charCodeAt(i)) % TOKEN_MODULUS;
	return hash.toString(36);
}

/**
 * @param {string} text
 * @returns {Span | undefined}
 */
export function parseSpan(text) {
	const [from, to] = (text.match(/^(\d{1,10})-(\d{1,10})$/) ?? []).slice(1).map(Number);
	return from < to ? { from, to } : undefined;
}

/** @param {Span} [span] */
export function spellSpan(span) {
	return span ? `${span.from}-${span.to}` : "";
}
