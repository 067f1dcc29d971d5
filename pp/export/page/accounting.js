// SPDX-License-Identifier: GPL-3.0-or-later
// The view that says what became of the samples, and which of them are less than exact.

import { element } from "./dom.js";
import { MARKS, UNTIMED } from "./marks.js";
import { sumOf, sumsBy } from "./model.js";
import { countText, durationText, percentText, share, visible } from "./text.js";

/** @import { Account, Side } from "./document.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Model, Row } from "./model.js" */

/** @typedef {"now" | "old"} Part */

const MAX_UNNAMED_ROWS = 200;
const MAX_PLACES = 3;

/**
 * @param {Account[]} accounts
 * @param {Account["outcome"]} outcome
 */
export function countOf(accounts, outcome) {
	return accounts.reduce((sum, each) => sum + (each.outcome === outcome ? each.count : 0), 0);
}

/**
 * @param {Model} model
 * @param {Mark} mark
 */
function markedRows({ rows, untimed }, { bit }) {
	return (bit === UNTIMED ? [...rows, ...untimed] : rows).filter(
		(row) => row.context.marks & bit,
	);
}

/**
 * How much has a mark. For what is untimed that is a count, whatever the metric.
 * @param {Model} model
 * @param {Mark} mark
 */
export function markedIn(model, mark) {
	return sumOf(markedRows(model, mark));
}

/**
 * A titled table, or nothing if it has no rows. Titles that begin with "#" are of numbers.
 * @param {string} title
 * @param {string[]} columns
 * @param {string[][]} rows
 */
function tableOf(title, columns, rows) {
	/** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
	const line = (tag, cells) =>
		element(
			"tr",
			"",
			...cells.map((text, i) =>
				element(tag, columns[i][0] === "#" ? "number" : "", visible(text)),
			),
		);
	const titles = columns.map((column) => column.replace("#", ""));

	if (!rows.length) return [];
	return [
		element("h2", "", title),
		element("table", "", line("th", titles), ...rows.map((row) => line("td", row))),
	];
}

/** @param {Side} profile */
function tallyRows(profile) {
	const groups = Map.groupBy(profile.accounting, ({ domain, source }) => `${domain} ${source}`);

	return Array.from(groups.values(), (accounts) => [
		profile.domains[accounts[0].domain].name,
		accounts[0].source,
		.../** @type {const} */ (["taken", "stored", "lost", "discarded"]).map((outcome) =>
			countText(countOf(accounts, outcome)),
		),
		accounts
			.filter((account) => account.reason)
			.map((account) => `${account.text}: ${countText(account.count)}`)
			.join("; "),
	]);
}

/** @param {Side} profile */
function noteRows(profile) {
	const advice = new Map(profile.accounting.map((account) => [account.text, account.advice]));

	return [
		...[...advice].flatMap(([text, remedy]) => (remedy ? [[text, remedy]] : [])),
		...profile.domains.flatMap(({ name, looks }) =>
			looks ? [["timer", `the samples of ${name} stand on ${countText(looks)} looks`]] : [],
		),
		...profile.short_stacks.map((text) => ["short stacks", text]),
		...profile.notes.map(({ kind, text, duration_ns }) => [
			duration_ns ? `${kind} of ${durationText(duration_ns / 1e6)}` : kind.replace("-", " "),
			text,
		]),
	];
}

/**
 * The sums that one side has for each key, largest first.
 * @template Key
 * @param {Row[]} rows
 * @param {Part} part
 * @param {(row: Row) => Key} keyOf
 */
function rankedSums(rows, part, keyOf) {
	return [...sumsBy(rows, keyOf)]
		.filter(([, sum]) => sum[part])
		.sort(([, a], [, b]) => b[part] - a[part]);
}

/**
 * @param {Model} model
 * @param {Part} part
 */
function markRows(model, part) {
	const { source } = model;
	/** @param {Row} row */
	const placeOf = ({ context }) =>
		[source.value(context, "process"), source.domainOf(context)].filter(Boolean).join(" in ");

	return MARKS.flatMap((mark) => {
		const amount = markedIn(model, mark)[part];
		const places = rankedSums(markedRows(model, mark), part, placeOf).map(([place]) => place);
		const isBeside = mark.bit === UNTIMED && model.metric.isTime;

		if (!amount) return [];
		return [
			[
				isBeside ? countText(amount) : model.figure(amount),
				isBeside ? "" : percentText(share(amount, model.total[part])),
				mark.name,
				places.slice(0, MAX_PLACES).join(", ") + (places.length > MAX_PLACES ? ", …" : ""),
				mark.meaning,
			],
		];
	});
}

/**
 * @param {Model} model
 * @param {Part} part
 * @param {number} side
 */
function unnamedRows(model, part, side) {
	const unnamed = model.rows.filter((row) => row.sampled.unnamed);
	const sums = rankedSums(unnamed, part, (row) => row.sampled.image);
	const rest = sums.splice(MAX_UNNAMED_ROWS);
	/** @param {number} amount */
	const figures = (amount) => [
		model.figure(amount),
		percentText(share(amount, model.total[part])),
	];
	const rows = sums.map(([image, sum]) => {
		const { cause, remedy } = image?.unnamed[side] ?? {};
		return [
			...figures(sum[part]),
			image?.path ?? "",
			[cause, remedy].filter(Boolean).join("; "),
		];
	});

	if (rest.length)
		rows.push([
			...figures(sumOf(rest.map(([, sum]) => sum))[part]),
			`${countText(rest.length)} more images`,
			"opreport --explain lists them",
		]);
	return rows;
}

/**
 * @param {HTMLElement} box
 * @param {Model} model
 */
export function drawAccounting(box, model) {
	const { sides, command } = model.source.digest;
	const amount = model.metric.isTime ? "#Time" : "#Samples";
	const tallies = ["Domain", "Source", "#Taken", "#Stored", "#Lost", "#Discarded", "Reasons"];
	/** @type {(title: string, count: number, index: number) => string} */
	const ofSide = (title, count, index) =>
		count > 1 ? `${index ? "Before" : "After"}: ${title.toLowerCase()}` : title;
	/** @type {(title: string, columns: string[], rowsOf: (side: Side) => string[][]) => Node[]} */
	const recorded = (title, columns, rowsOf) =>
		sides.flatMap((side, i) => tableOf(ofSide(title, sides.length, i), columns, rowsOf(side)));
	/** @type {(title: string, columns: string[], rowsOf: (model: Model, part: Part, side: number) => string[][]) => Node[]} */
	const shown = (title, columns, rowsOf) =>
		model.selections.flatMap(({ side }, i, all) =>
			tableOf(ofSide(title, all.length, i), columns, rowsOf(model, i ? "old" : "now", side)),
		);

	box.replaceChildren(
		...shown(
			"Samples that are less than exact",
			[amount, "#Share", "Mark", "Most are of", "Meaning"],
			markRows,
		),
		...recorded("Samples taken, of all events and the page's whole time", tallies, tallyRows),
		...recorded("Notes", ["About", "Note"], noteRows),
		...shown("Unnamed samples", [amount, "#Share", "Image", "Why"], unnamedRows),
		...recorded("Events", ["Event", "Description"], ({ events }) =>
			events.map(({ name, description, period, unit, measure }) => [
				name,
				unit === "nanoseconds" && measure !== "cpu-time"
					? description
					: `${description}; a sample every ${countText(period)} ${unit}`,
			]),
		),
		element("h2", "", "This page was made by"),
		element("code", "", visible(command)),
	);
}
