// SPDX-License-Identifier: GPL-3.0-or-later
// Numbers, times and names in words.

/** @import { Mode } from "./document.js" */

/** @type {[Mode, string][]} */
export const MODES = [
	["xen", "Xen"],
	["kernel", "Kernel"],
	["user", "User"],
];

/**
 * Spells out the characters that would hide or reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
	return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
		const hex = character.charCodeAt(0).toString(16).padStart(2, "0");
		return (hex.length > 2 ? "\\u" : "\\x") + hex;
	});
}

/** @param {number} count */
export function countText(count) {
	return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
	return whole ? part / whole : 0;
}

/** @param {number} fraction */
export function percentText(fraction) {
	return fraction > 0 && fraction < 0.00005 ? "<0.01%" : `${(100 * fraction).toFixed(2)}%`;
}

/**
 * A change of share, in percentage points.
 * @param {number} change
 */
export function changeText(change) {
	const points = (100 * Math.abs(change)).toFixed(2);
	return points === "0.00" ? points : (change < 0 ? "−" : "+") + points;
}

/** @param {number} ms */
export function durationText(ms) {
	if (ms < 1000) return `${ms.toPrecision(3)} ms`;
	if (ms < 120e3) return `${(ms / 1000).toFixed(1)} s`;
	if (ms < 7200e3) return `${(ms / 60e3).toFixed(1)} min`;
	return `${(ms / 3600e3).toFixed(1)} h`;
}

/**
 * Always in seconds, so that a column can be read at a glance.
 * @param {number} ns
 */
export function secondsText(ns) {
	if (ns > 0 && ns < 500) return "<0.000001 s";
	return `${(ns / 1e9).toFixed(ns > 0 && ns < 1e6 ? 6 : 3)} s`;
}

/**
 * A long name without its arguments and its first scopes, which tell the least.
 * @param {string} name
 * @param {number} length
 */
export function shortName(name, length) {
	let [short, depth] = ["", 0];

	if (name.length <= length) return name;
	for (const [token] of name.matchAll(/operator ?(?:\(\)|[<>=-]+)|[<(]|[>)]|./gs)) {
		if (token === ">" || token === ")") depth = Math.max(depth - 1, 0);
		if (!depth) short += token;
		if ((token === "<" || token === "(") && !depth++) short += "…";
	}
	short = short.replaceAll("(…)", "()");
	return short.length <= length ? short : `…${short.slice(1 - length)}`;
}

/**
 * "2031-05-17 14:03:20", in the reader's time zone.
 * @param {number} ms
 */
export function timeText(ms) {
	const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60e3);
	return local.toISOString().slice(0, 19).replace("T", " ");
}

/**
 * @param {number} start
 * @param {number} end
 */
export function rangeText(start, end) {
	const [from, to] = [timeText(start), timeText(end)];
	return `${from} to ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
}
