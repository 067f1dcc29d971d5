// SPDX-License-Identifier: GPL-3.0-or-later
// The flame graph: the root on top, and a frame as wide as its share of the zoomed one.

import { element } from "./dom.js";
import { colourOf } from "./source.js";
import { countText, share } from "./text.js";

/** @import { Search } from "./search.js" */
/** @import { Branch } from "./tree.js" */

/**
 * @typedef {object} FlameActions
 * @property {(branch: Branch) => void} choose
 * @property {(parent: Branch, children: Branch[]) => void} list
 * @property {(branch: Branch) => string} describe shows the details, and returns them as text
 */

const ROW_PIXELS = 20;
const MIN_FRAME_PIXELS = 2;
const MIN_LABEL_PIXELS = 25;
/** Bounds the time to draw very deep stacks. Zooming in shows the rest. */
const MAX_FRAMES = 6000;
const SHADES = 3;

/**
 * Tells neighbours apart, and is the same for a name wherever it appears.
 * @param {string} name
 */
function shadeOf(name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 65521;
	return `shade-${hash % SHADES}`;
}

export class Flame {
	/** @type {Map<Branch, HTMLElement>} */
	#frames = new Map();
	/** @type {WeakMap<EventTarget, Branch>} */
	#branches = new WeakMap();
	/** @type {WeakMap<EventTarget, () => void>} */
	#clicks = new WeakMap();
	/** @type {Branch | undefined} where the keyboard is */
	#cursor;
	/** @type {Branch | undefined} */
	#described;
	/** @type {Search | undefined} */
	#search;
	#pixels = 0;
	#box;
	#actions;

	/**
	 * @param {HTMLElement} box
	 * @param {FlameActions} actions
	 */
	constructor(box, actions) {
		this.#box = box;
		this.#actions = actions;
		box.addEventListener(
			"click",
			(event) => event.target && this.#clicks.get(event.target)?.(),
		);
		// A frame that is drawn under a resting pointer gets "mouseover", and must not be described.
		box.addEventListener("mousemove", (event) => {
			const branch = event.target && this.#branches.get(event.target);
			const frame = branch && this.#frames.get(branch);
			if (frame && branch !== this.#described) frame.title = this.#describe(branch);
		});
		box.addEventListener("mouseleave", () => {
			if (this.#cursor && !box.closest("[hidden]")) this.#describe(this.#cursor);
		});
		box.addEventListener("keydown", (event) => this.press(event));
	}

	/** How wide the zoomed frame is drawn. */
	get pixels() {
		return this.#box.clientWidth;
	}

	/** @param {Branch} branch */
	shows(branch) {
		return this.#frames.has(branch);
	}

	/**
	 * @param {Branch} focus
	 * @param {Search} [search]
	 */
	draw(focus, search) {
		this.#pixels = this.pixels;

		const pixels = share(this.#pixels, focus.size);
		const drawn = document.createDocumentFragment();
		/** @type {[Branch, number][]} breadth first, each with its left edge */
		const queue = [[focus, 0]];

		this.#search = search;
		this.#frames.clear();
		for (const above of focus.lineage.slice(0, -1))
			drawn.append(this.#frame(above, 0, 1, "above"));
		for (const [branch, left] of queue) {
			const width = branch === focus ? 1 : branch.size / focus.size;
			const narrow = [];
			let edge = left;

			drawn.append(this.#frame(branch, left, width, ""));
			for (const child of branch.children) {
				if (child.size * pixels < MIN_FRAME_PIXELS || queue.length >= MAX_FRAMES) {
					narrow.push(child);
					continue;
				}
				queue.push([child, edge]);
				edge += child.size / focus.size;
			}

			const rest = narrow.reduce((sum, child) => sum + child.size, 0);
			if (rest * pixels >= 1)
				drawn.append(this.#rest(branch, narrow, edge, rest / focus.size));
		}
		this.#box.style.height = `${(queue[queue.length - 1][0].depth + 2) * ROW_PIXELS}px`;
		this.#box.replaceChildren(drawn);
		this.#moveCursor(this.#cursor && this.#frames.has(this.#cursor) ? this.#cursor : focus);
	}

	/**
	 * Puts the keyboard on a branch that is drawn, and brings it into view.
	 * @param {Branch} branch
	 */
	reveal(branch) {
		this.#moveCursor(branch);
		this.#frames.get(branch)?.scrollIntoView({ block: "nearest" });
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const at = this.#cursor;
		if (!at || event.altKey || event.ctrlKey || event.metaKey) return;

		const peers = [...this.#frames.keys()].filter((branch) => branch.depth === at.depth);
		/** @type {Record<string, Branch | undefined>} */
		const moves = {
			ArrowUp: at.parent,
			ArrowDown: at.children.find((child) => this.#frames.has(child)),
			ArrowLeft: peers[peers.indexOf(at) - 1],
			ArrowRight: peers[peers.indexOf(at) + 1],
		};

		if (event.key === "Enter") this.#actions.choose(at);
		else if (event.key === "l") this.#actions.list(at, at.children);
		else if (event.key in moves) this.reveal(moves[event.key] ?? at);
		else return;
		event.preventDefault();
	}

	/**
	 * A block on whole pixels, so that the lines between neighbours are all alike.
	 * @param {string} classes
	 * @param {number} depth
	 * @param {number} left
	 * @param {number} width
	 */
	#place(classes, depth, left, width) {
		const block = element("div", classes);
		const start = Math.round(left * this.#pixels);

		block.style.top = `${depth * ROW_PIXELS}px`;
		block.style.left = `${start}px`;
		block.style.width = `${Math.round((left + width) * this.#pixels) - start}px`;
		return block;
	}

	/**
	 * @param {Branch} branch
	 * @param {number} left
	 * @param {number} width
	 * @param {string} classes
	 */
	#frame(branch, left, width, classes) {
		const { item, model } = branch;
		const frame = this.#place(`frame ${classes}`, branch.depth, left, width);

		if (model.isDiff) {
			const change = share(model.change(branch.total), branch.size);
			frame.classList.add(change < 0 ? "shrank" : "grew");
			frame.style.setProperty("--strength", Math.sqrt(Math.abs(change)).toFixed(2));
		} else {
			frame.classList.add(colourOf(item), shadeOf(item.name));
		}
		if (item.unnamed) frame.classList.add("unnamed");
		if (item.inlined) frame.classList.add("inlined");
		if (this.#search) frame.classList.add(this.#search.matches(item) ? "match" : "miss");
		if (width * this.#pixels >= MIN_LABEL_PIXELS) frame.textContent = item.name;
		this.#frames.set(branch, frame);
		this.#branches.set(frame, branch);
		this.#clicks.set(frame, () => this.#actions.choose(branch));
		return frame;
	}

	/**
	 * One block for the children that are too narrow to draw, so that no gap passes for own time.
	 * @param {Branch} parent
	 * @param {Branch[]} narrow
	 * @param {number} left
	 * @param {number} width
	 */
	#rest(parent, narrow, left, width) {
		const block = this.#place("frame rest", parent.depth + 1, left, width);
		const search = this.#search;
		const more = `${countText(narrow.length)} more`;
		const colours = new Set(narrow.map((child) => colourOf(child.item)));
		block.classList.add(colours.size === 1 && !parent.model.isDiff ? [...colours][0] : "mixed");
		block.title = `${more}: click to list them`;
		if (width * this.#pixels >= 3 * MIN_LABEL_PIXELS) block.textContent = more;
		if (search) {
			const hidesMatch = narrow.some((child) => search.isWithin(child));
			block.classList.add(hidesMatch ? "hides-match" : "miss");
		}
		this.#clicks.set(block, () => this.#actions.list(parent, narrow));
		return block;
	}

	/** @param {Branch} branch */
	#moveCursor(branch) {
		if (this.#cursor) this.#frames.get(this.#cursor)?.classList.remove("cursor");
		this.#frames.get(branch)?.classList.add("cursor");
		this.#cursor = branch;
		this.#describe(branch);
	}

	/** @param {Branch} branch */
	#describe(branch) {
		this.#described = branch;
		return this.#actions.describe(branch);
	}
}
