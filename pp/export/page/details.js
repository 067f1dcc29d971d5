// SPDX-License-Identifier: GPL-3.0-or-later
// The line at the foot of the page that describes a frame.

import { element } from "./dom.js";
import { changeText, countText, durationText, percentText, share, visible } from "./text.js";

/** @import { Counts, Item, Model } from "./model.js" */
/** @import { Branch } from "./tree.js" */

/**
 * "120 samples, 12.00%", or in a diff "10.00% → 12.00% (+2.00 points)".
 * @param {Model} model
 * @param {Counts} counts
 */
export function amountText(model, counts) {
	const now = percentText(model.newShare(counts));

	if (!model.isDiff)
		return `${countText(counts.count)} sample${counts.count === 1 ? "" : "s"}, ${now}`;
	return `${percentText(model.oldShare(counts))} → ${now} (${changeText(model.change(counts))} points)`;
}

/** @param {Item} item */
function originOf(item) {
	const words = [item.image ? item.image.path : item.kind === "mark" ? "" : item.kind];

	if (item.inlined) words.push("inlined");
	if (item.unnamed) words.push("no symbols", item.image?.unnamed_cause ?? "");
	return item.kind === "root" ? "" : visible([...words, item.note].filter(Boolean).join(" · "));
}

/**
 * @param {Branch} branch
 * @param {Branch} focus
 */
function figuresOf(branch, focus) {
	const { model, total } = branch;
	const figures = [amountText(model, total)];

	if (model.isDiff) {
		figures.push(`${countText(total.old)} → ${countText(total.count)} samples`);
	} else {
		const weight = branch.rows.reduce((sum, row) => sum + row.sample.weight, 0);

		if (model.event?.unit === "nanoseconds")
			figures.push(`${durationText(weight / 1e6)} of CPU`);
		if (focus.parent && branch.depth > focus.depth)
			figures.push(`${percentText(share(total.count, focus.total.count))} of the zoom`);
	}
	if (!branch.inverted && branch.item.kind === "function")
		figures.push(`self ${amountText(model, branch.own)}`);
	return figures.join(" · ");
}

/**
 * Fills the box, and returns the same as plain text.
 * @param {HTMLElement} box
 * @param {Branch} branch
 * @param {Branch} focus
 */
export function showDetails(box, branch, focus) {
	const lines = [branch.item.name, originOf(branch.item), figuresOf(branch, focus)];

	box.replaceChildren(
		element("strong", "", lines[0]),
		element("span", "quiet", lines[1]),
		element("span", "amount", lines[2]),
	);
	return lines.filter(Boolean).join("\n");
}
