// SPDX-License-Identifier: GPL-3.0-or-later
// The ways in which a sample can be less than exact. pp/export/digest.h has the same bits.

/**
 * @typedef {object} Mark
 * @property {number} bit
 * @property {string} name
 * @property {string} meaning
 * @property {boolean} [isFrame] whether it is drawn above the stack
 */

export const UNSAMPLED = 8;
export const UNTIMED = 16;

/** @type {Mark} */
export const FOLDED = {
	bit: 32,
	name: "folded",
	meaning:
		"Rare calls were left out of these stacks to make the page fit. A function that is " +
		"among them may have more samples than the page shows.",
};

/** @type {Mark[]} */
export const MARKS = [
	{
		bit: 2,
		name: "estimated",
		meaning: "Counted by hardware, and shared among functions and times as the timer saw them.",
		isFrame: true,
	},
	{
		bit: 4,
		name: "estimated process",
		meaning:
			"Counted by hardware in these functions, and shared among processes and callers as " +
			"the timer saw them.",
		isFrame: true,
	},
	{
		bit: 1,
		name: "truncated",
		meaning:
			"The outer frames of these stacks are missing, so the totals of outer functions are " +
			"too low. A stack ends early when it is deeper than --callgraph, larger than " +
			"--stack-size, or passes through code that cannot be unwound. Exits into Xen " +
			"have no callers at all.",
		isFrame: true,
	},
	{
		bit: UNSAMPLED,
		name: "unsampled",
		meaning:
			"CPU time that Xen accounted and no sample explains. It is spread evenly over the " +
			"seconds of each stored slice.",
	},
	{
		bit: UNTIMED,
		name: "untimed",
		meaning: "How long these took is not known, so they are shown only by their count.",
	},
	FOLDED,
];
