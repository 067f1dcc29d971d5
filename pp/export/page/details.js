// SPDX-License-Identifier: GPL-3.0-or-later
// The lines at the foot of the page that describe a frame, and copy its name.

import { area, byId } from "./dom.js";
import { countText, durationText, percentText, share, visible } from "./text.js";

/** @import { Item } from "./source.js" */
/** @import { Branch } from "./tree.js" */

/** @param {Item} item */
export function originOf({ key, image, inlined, unnamed, note }) {
	const words = [image?.path ?? key];

	if (inlined) words.push("inlined");
	if (unnamed) words.push("no symbols", image?.unnamed.find((side) => side.cause)?.cause);
	return visible([...words, note].filter(Boolean).join(" · "));
}

/**
 * @param {Branch} branch
 * @param {Branch} focus
 */
function figuresOf(branch, focus) {
	const { model, total, rows } = branch;
	const { event, isTime } = model.metric;
	const figures = [model.describe(total)];
	/** @param {"count" | "weight"} part */
	const sum = (part) => rows.reduce((all, row) => all + row[part], 0);

	if (model.isDiff) {
		figures.push(`${model.figure(total.old)} → ${model.quantity(total.now)}`);
	} else {
		if (isTime) figures.push(`count ${countText(sum("count"))}`);
		else if (event.measure === "cpu-time" && event.unit === "nanoseconds")
			figures.push(`${durationText(sum("weight") / 1e6)} of CPU`);
		if (focus.parent && branch.depth > focus.depth)
			figures.push(`${percentText(share(total.now, focus.total.now))} of the zoom`);
	}
	if (!branch.inverted && branch.item.kind === "function")
		figures.push(`self ${model.describe(branch.own)}`);
	return figures.join(" · ");
}

export class Details {
	/** @type {Item | undefined} the one that is described */
	item;

	constructor() {
		area("copy").addEventListener("click", () => {
			getSelection()?.selectAllChildren(area("frame-name"));
			// Unlike the clipboard's own interface, this works wherever the page is served from.
			document.execCommand("copy");
		});
		document.addEventListener("copy", (event) => {
			const isTyping = document.activeElement instanceof HTMLInputElement;

			if (!this.item || area("details").hidden || isTyping) return;
			if (!getSelection()?.isCollapsed) return;
			event.clipboardData?.setData("text/plain", this.item.name);
			event.preventDefault();
		});
	}

	/**
	 * Describes a branch, and returns the same as plain text.
	 * @param {Branch} branch
	 * @param {Branch} focus
	 */
	show(branch, focus) {
		const lines = [branch.item.name, originOf(branch.item), figuresOf(branch, focus)];

		this.item = branch.item;
		["frame-name", "frame-origin", "frame-figures"].forEach((id, i) => {
			area(id).textContent = lines[i];
		});
		byId("show-callers", HTMLButtonElement).disabled = branch.item.kind !== "function";
		return lines.filter(Boolean).join("\n");
	}
}
