// SPDX-License-Identifier: GPL-3.0-or-later
// The table of functions.

import { button, element } from "./dom.js";
import { addTo, colourOf, imageTitle } from "./model.js";
import { changeText, countText, percentText, visible } from "./text.js";

/** @import { Counts, Item, Model, Row } from "./model.js" */
/** @import { Search } from "./search.js" */

/** @typedef {{ item: Item, self: Counts, total: Counts, lastRow?: Row }} Entry */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes of the heading
 * @property {(entry: Entry) => number | string} key
 * @property {(entry: Entry) => HTMLElement} cell
 */

const PAGE_ROWS = 200;

/**
 * @param {Model} model
 * @param {Row[]} rows
 */
function entriesOf(model, rows) {
	/** @type {Entry[]} */
	const entries = model.items.map((item) => ({
		item,
		self: { count: 0, old: 0 },
		total: { count: 0, old: 0 },
		lastRow: undefined,
	}));

	for (const row of rows) {
		addTo(entries[model.leaf(row).id].self, row);
		for (const id of row.path) {
			// A function that recurses still counts a sample once.
			if (entries[id].lastRow !== row) addTo(entries[id].total, row);
			entries[id].lastRow = row;
		}
	}
	return entries.filter((entry) => entry.lastRow && entry.item.kind === "function");
}

/**
 * @param {string} title
 * @param {(entry: Entry) => number} key
 * @param {(value: number) => string} format
 * @returns {Column}
 */
function numberColumn(title, key, format) {
	return {
		title,
		classes: "number",
		key,
		cell: (entry) => element("td", "number", format(key(entry))),
	};
}

/**
 * A number and a bar, which is full at 1.
 * @param {string} title
 * @param {(entry: Entry) => number} key
 * @param {(value: number) => string} format
 * @param {(entry: Entry) => string} colour
 * @returns {Column}
 */
function barColumn(title, key, format, colour) {
	/** @param {Entry} entry */
	const cell = (entry) => {
		const made = element("td", `number bar ${colour(entry)}`, format(key(entry)));
		made.style.setProperty("--length", `${100 * Math.abs(key(entry))}%`);
		return made;
	};
	return { title, classes: "number bar", key, cell };
}

/**
 * @param {Model} model
 * @param {"self" | "total"} part
 * @returns {Column[]}
 */
function countColumns(model, part) {
	const title = part === "self" ? "Self" : "Total";
	/** @param {Entry} entry */
	const now = (entry) => model.newShare(entry[part]);
	/** @param {Entry} entry */
	const change = (entry) => model.change(entry[part]);

	if (!model.isDiff)
		return [
			numberColumn(title, (entry) => entry[part].count, countText),
			barColumn(`${title} %`, now, percentText, (entry) => colourOf(entry.item)),
		];
	return [
		barColumn(`${title} change`, change, changeText, (entry) =>
			change(entry) < 0 ? "shrank" : "grew",
		),
		numberColumn(`${title} before`, (entry) => model.oldShare(entry[part]), percentText),
		numberColumn(`${title} after`, now, percentText),
	];
}

/**
 * @param {Model} model
 * @param {(item: Item) => void} choose
 * @returns {Column[]}
 */
function columnsOf(model, choose) {
	/** @param {Entry} entry */
	const nameCell = ({ item }) => {
		const link = button("link", () => choose(item), item.name);
		link.title = `${item.name}\nFind it in the flame graph`;
		return element(
			"td",
			"name",
			element("i", `swatch ${colourOf(item)}`),
			link,
			element("span", "quiet", item.inlined ? " inlined" : item.unnamed ? " no symbols" : ""),
		);
	};
	/** @param {Entry} entry */
	const imageCell = ({ item }) => {
		const made = element(
			"td",
			"image quiet",
			visible(item.image ? imageTitle(item.image) : ""),
		);
		made.title = visible(item.image?.path ?? "");
		return made;
	};

	return [
		...countColumns(model, "self"),
		...(model.hasStacks ? countColumns(model, "total") : []),
		{ title: "Function", classes: "", key: (entry) => entry.item.name, cell: nameCell },
		{
			title: "Image",
			classes: "",
			key: ({ item }) => (item.image ? imageTitle(item.image) : ""),
			cell: imageCell,
		},
	];
}

export class FunctionTable {
	#sortedBy = 0;
	#descending = true;
	#shown = PAGE_ROWS;
	/** @type {Entry[]} */
	#entries = [];
	#box;
	#model;
	#columns;

	/**
	 * @param {HTMLElement} box
	 * @param {Model} model
	 * @param {(item: Item) => void} choose
	 */
	constructor(box, model, choose) {
		this.#box = box;
		this.#model = model;
		this.#columns = columnsOf(model, choose);
	}

	/**
	 * @param {Row[]} rows
	 * @param {Search} [search]
	 */
	draw(rows, search) {
		this.#entries = entriesOf(this.#model, rows).filter(
			(entry) => !search || search.matches(entry.item),
		);
		this.#shown = PAGE_ROWS;
		this.#render();
	}

	#sort() {
		const { key } = this.#columns[this.#sortedBy];
		const direction = this.#descending ? -1 : 1;

		this.#entries.sort((a, b) => {
			const [x, y] = [key(a), key(b)];
			return x === y ? b.total.count - a.total.count : x < y ? -direction : direction;
		});
	}

	/** @param {number} index */
	#heading(index) {
		const { title, classes } = this.#columns[index];
		const isNumber = classes.includes("number");
		const sortByThis = () => {
			this.#descending = this.#sortedBy === index ? !this.#descending : isNumber;
			this.#sortedBy = index;
			this.#render();
			this.#box.querySelectorAll("button")[index].focus();
		};
		const cell = element("th", classes, button("link", sortByThis, title));

		if (index === this.#sortedBy) cell.ariaSort = this.#descending ? "descending" : "ascending";
		return cell;
	}

	#showMore() {
		const first = this.#shown;

		this.#shown += 5 * PAGE_ROWS;
		this.#render();
		this.#box.querySelectorAll("button")[this.#columns.length + first].focus();
	}

	#render() {
		if (!this.#entries.length) {
			this.#box.replaceChildren(element("p", "quiet", "No function matches."));
			return;
		}
		this.#sort();

		const head = element("tr", "", ...this.#columns.map((_, index) => this.#heading(index)));
		const body = this.#entries
			.slice(0, this.#shown)
			.map((entry) =>
				element("tr", "", ...this.#columns.map((column) => column.cell(entry))),
			);
		const left = this.#entries.length - body.length;

		this.#box.replaceChildren(
			element("table", "", element("thead", "", head), element("tbody", "", ...body)),
			left
				? button("more", () => this.#showMore(), `Show more (${countText(left)} left)`)
				: "",
		);
	}
}
