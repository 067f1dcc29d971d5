// SPDX-License-Identifier: GPL-3.0-or-later
// The kinds of column that the tables share.

import { button, element, titled } from "./dom.js";
import { colourOf } from "./source.js";
import { changeText, percentText, share, visible } from "./text.js";

/** @import { Amounts, Model } from "./model.js" */
/** @import { Item } from "./source.js" */
/** @import { Column } from "./table.js" */

/**
 * @template Entry
 * @param {string} title
 * @param {(entry: Entry) => number} key
 * @param {(value: number) => string} format
 * @param {(entry: Entry) => string} [colour] gives it a bar, which is full at 1
 * @returns {Column<Entry>}
 */
function numberColumn(title, key, format, colour) {
	const classes = colour ? "number bar" : "number";
	/** @param {Entry} entry */
	const cell = (entry) => {
		const made = element("td", `${classes} ${colour?.(entry) ?? ""}`, format(key(entry)));

		if (colour) made.style.setProperty("--length", `${100 * Math.abs(key(entry))}%`);
		return made;
	};
	return { title, classes, key, cell };
}

/**
 * An amount and its share; in a diff, the change of share and the two shares.
 * @template {{ item?: Item }} Entry
 * @param {Model} model
 * @param {(entry: Entry) => Amounts} amountsOf
 * @param {{ title?: string, whole?: Amounts }} options
 * @returns {Column<Entry>[]}
 */
export function amountColumns(model, amountsOf, { title, whole = model.total } = {}) {
	/** @param {Entry} entry */
	const now = (entry) => share(amountsOf(entry).now, whole.now);
	/** @param {Entry} entry */
	const old = (entry) => share(amountsOf(entry).old, whole.old);
	/** @param {Entry} entry */
	const change = (entry) => now(entry) - old(entry);
	/** @param {string} word */
	const about = (word) => (title ? `${title} ${word.toLowerCase()}` : word);

	if (model.isDiff)
		return [
			numberColumn(about("Change"), change, changeText, (entry) =>
				change(entry) < 0 ? "shrank" : "grew",
			),
			numberColumn(about("Before"), old, percentText),
			numberColumn(about("After"), now, percentText),
		];
	return [
		numberColumn(
			title ?? (model.metric.isTime ? "Time" : "Samples"),
			(entry) => amountsOf(entry).now,
			(amount) => model.figure(amount),
		),
		numberColumn(about("%"), now, percentText, ({ item }) => (item ? colourOf(item) : "plain")),
	];
}

/**
 * @template Entry
 * @param {string} title
 * @param {string} classes
 * @param {(entry: Entry) => string} key
 * @param {(entry: Entry) => string} fullText
 * @returns {Column<Entry>}
 */
export function textColumn(title, classes, key, fullText = key) {
	/** @param {Entry} entry */
	const cell = (entry) =>
		titled(visible(fullText(entry)), element("td", "text quiet", visible(key(entry))));

	return { title, classes, key, cell };
}

/**
 * Names that lead somewhere.
 * @template Entry
 * @param {string} title
 * @param {(entry: Entry) => Item} itemOf
 * @param {(entry: Entry) => (() => void) | undefined} actionOf
 * @returns {Column<Entry>}
 */
export function nameColumn(title, itemOf, actionOf) {
	/** @param {Entry} entry */
	const cell = (entry) => {
		const [item, action] = [itemOf(entry), actionOf(entry)];
		const name = action ? button("link", action, item.name) : element("span", "", item.name);
		const remark = item.inlined ? " inlined" : item.unnamed ? " no symbols" : "";

		return element(
			"td",
			"",
			element(
				"div",
				"named",
				item.kind === "group" ? "" : element("i", `swatch ${colourOf(item)}`),
				titled(item.name, name),
				element("span", "quiet", remark),
			),
		);
	};
	return { title, classes: "", key: (entry) => itemOf(entry).name, cell };
}

/**
 * @template {{ item: Item }} Entry
 * @returns {Column<Entry>}
 */
export function imageColumn() {
	return textColumn(
		"Image",
		"image",
		({ item }) => item.image?.name ?? "",
		({ item }) => item.image?.path ?? "",
	);
}
