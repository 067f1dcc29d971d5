// SPDX-License-Identifier: GPL-3.0-or-later
// A table that sorts by any heading, and shows its rows a part at a time.

import { button, element } from "./dom.js";
import { countText } from "./text.js";

/**
 * @template Entry
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes of the heading, which set the column's width
 * @property {(entry: Entry) => number | string} key
 * @property {(entry: Entry) => HTMLElement} cell
 */

/** @template Entry */
export class Table {
	/** @type {string | undefined} The title of a column. Until one is chosen, it is the first. */
	#sortedBy;
	#descending = true;
	#shown = 0;
	/** @type {Column<Entry>[]} */
	#columns = [];
	/** @type {Entry[]} */
	#entries = [];
	#box;
	#firstRows;

	/**
	 * @param {HTMLElement} box
	 * @param {number} firstRows
	 */
	constructor(box, firstRows = 200) {
		this.#box = box;
		this.#firstRows = firstRows;
	}

	/**
	 * @param {Column<Entry>[]} columns
	 * @param {Entry[]} entries in the order that ties are to have
	 * @param {string} nothing what to say if there are none
	 */
	show(columns, entries, nothing) {
		this.#columns = columns;
		this.#entries = entries;
		this.#shown = this.#firstRows;
		if (!columns.some(({ title }) => title === this.#sortedBy))
			[this.#sortedBy, this.#descending] = [columns[0].title, true];
		if (entries.length) this.#render();
		else this.#box.replaceChildren(element("p", "quiet", nothing));
	}

	#sorted() {
		const { key } =
			this.#columns.find(({ title }) => title === this.#sortedBy) ?? this.#columns[0];
		const direction = this.#descending ? -1 : 1;

		return [...this.#entries].sort((a, b) => {
			const [x, y] = [key(a), key(b)];
			return x === y ? 0 : x < y ? -direction : direction;
		});
	}

	/**
	 * @param {Column<Entry>} column
	 * @param {number} index
	 */
	#heading({ title, classes }, index) {
		const sortByThis = () => {
			this.#descending =
				this.#sortedBy === title ? !this.#descending : classes.includes("number");
			this.#sortedBy = title;
			this.#render();
			this.#box.querySelectorAll("button")[index].focus();
		};
		const cell = element("th", classes, title && button("link", sortByThis, title));

		if (title === this.#sortedBy) cell.ariaSort = this.#descending ? "descending" : "ascending";
		return cell;
	}

	#showMore() {
		const first = this.#shown;

		this.#shown += 5 * this.#firstRows;
		this.#render();
		this.#box.querySelector("tbody")?.rows[first].querySelector("button")?.focus();
	}

	#render() {
		const head = element("tr", "", ...this.#columns.map((each, i) => this.#heading(each, i)));
		const body = this.#sorted()
			.slice(0, this.#shown)
			.map((entry) =>
				element("tr", "", ...this.#columns.map((column) => column.cell(entry))),
			);
		const left = this.#entries.length - body.length;

		this.#box.replaceChildren(
			element("table", "ranked", element("thead", "", head), element("tbody", "", ...body)),
			left
				? button("more", () => this.#showMore(), `Show more (${countText(left)} left)`)
				: "",
		);
	}
}
