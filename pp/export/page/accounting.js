// SPDX-License-Identifier: GPL-3.0-or-later
// What became of the samples: the figures in the header, and the view that explains them.

import { button, element } from "./dom.js";
import { addTo, sumOf } from "./model.js";
import { countText, durationText, percentText, share, visible } from "./text.js";

/** @import { Account, Profile } from "./document.js" */
/** @import { Counts, Item, Model, Row } from "./model.js" */

/** A share of unnamed samples above this stands out, as it does in opreport. */
const UNNAMED_ALARM = 0.05;

/**
 * @param {Account[]} accounts
 * @param {Account["outcome"]} outcome
 */
function countOf(accounts, outcome) {
	return accounts.reduce((sum, each) => sum + (each.outcome === outcome ? each.count : 0), 0);
}

/**
 * @param {HTMLElement} box
 * @param {Model} model
 * @param {() => void} explain
 */
export function drawFigures(box, model, explain) {
	const { profile, baseline } = model.source;
	/** @type {(name: string, value: string, alarm?: boolean) => HTMLElement} */
	const figure = (name, value, alarm = false) =>
		button(alarm ? "alarm" : "", explain, element("strong", "", value), " ", name);
	/** @param {(row: Row) => boolean | undefined} test */
	const shareOf = (test) => model.newShare(sumOf(model.rows.filter(test)));
	/** @type {(name: string, side: Profile) => HTMLElement} */
	const losses = (name, { accounting }) => {
		const lost = countOf(accounting, "lost");
		const part = lost ? ` (${percentText(share(lost, countOf(accounting, "taken")))})` : "";
		// OProfile did not store its losses.
		const known = accounting.some((account) => account.source !== "oprofile");
		return figure(name, known ? countText(lost) + part : "unknown", lost > 0);
	};
	const unnamed = shareOf((row) => model.leaf(row).unnamed);
	const truncated = shareOf((row) => row.sample.truncated);
	const estimated = shareOf((row) => row.sample.estimated);
	const unsampled = shareOf((row) => row.sample.unsampled);
	const warnings = profile.notes.filter((note) => note.kind !== "blind-spot").length;

	box.replaceChildren(
		baseline ? figure("samples before", countText(model.total.old)) : "",
		baseline ? losses("lost before", baseline) : "",
		figure("samples", countText(model.total.count)),
		losses("lost", profile),
		figure("unnamed", percentText(unnamed), unnamed > UNNAMED_ALARM),
		truncated ? figure("truncated", percentText(truncated)) : "",
		estimated ? figure("estimated", percentText(estimated)) : "",
		unsampled ? figure("unsampled", percentText(unsampled)) : "",
		warnings ? figure(warnings > 1 ? "warnings" : "warning", String(warnings), true) : "",
	);
}

/**
 * A titled table, or nothing if it has no rows. Titles that begin with "#" are of numbers.
 * @param {string} title
 * @param {string[]} columns
 * @param {string[][]} rows
 */
function listing(title, columns, rows) {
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

/** @param {Profile} profile */
function tallyRows(profile) {
	/** @type {Map<string, Account[]>} */
	const groups = new Map();

	for (const account of profile.accounting) {
		const key = `${account.domain} ${account.source}`;
		groups.set(key, [...(groups.get(key) ?? []), account]);
	}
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

/** @param {Profile} profile */
function noteRows(profile) {
	const advice = new Map(profile.accounting.map((account) => [account.text, account.advice]));

	return [
		...[...advice].flatMap(([text, remedy]) => (remedy ? [[text, remedy]] : [])),
		...profile.domains.flatMap(({ name, looks }) =>
			looks ? [["timer", `the samples of ${name} stand on ${countText(looks)} looks`]] : [],
		),
		...profile.notes.map(({ kind, text, duration_ns }) => [
			duration_ns ? `${kind} of ${durationText(duration_ns / 1e6)}` : kind.replace("-", " "),
			text,
		]),
	];
}

/** @param {Model} model */
function unnamedRows(model) {
	/** @type {Map<Item, Counts>} */
	const sums = new Map();

	for (const row of model.rows) {
		const leaf = model.leaf(row);
		if (!leaf.unnamed || !row.count) continue;

		const sum = sums.get(leaf) ?? { count: 0, old: 0 };
		addTo(sum, row);
		sums.set(leaf, sum);
	}
	return [...sums]
		.sort(([, a], [, b]) => b.count - a.count)
		.map(([{ image }, sum]) => [
			countText(sum.count),
			percentText(model.newShare(sum)),
			image?.path ?? "",
			[image?.unnamed_cause, image?.unnamed_remedy].filter(Boolean).join("; "),
		]);
}

/**
 * @param {HTMLElement} box
 * @param {Model} model
 */
export function drawAccounting(box, model) {
	const { profile, baseline, command } = model.source;
	const tallies = ["Domain", "Source", "#Taken", "#Stored", "#Lost", "#Discarded", "Reasons"];
	const events = profile.events.map((event) => [
		event.name,
		`${event.description}; a sample every ${countText(event.period)} ${event.unit}`,
	]);

	box.replaceChildren(
		...listing(
			"Samples taken, of all events and before selection",
			tallies,
			tallyRows(profile),
		),
		...listing("The same for the older profile", tallies, baseline ? tallyRows(baseline) : []),
		...listing("Notes", ["About", "Note"], noteRows(profile)),
		...listing(
			"Notes on the older profile",
			["About", "Note"],
			baseline ? noteRows(baseline) : [],
		),
		...listing("Unnamed samples", ["#Samples", "#Share", "Image", "Why"], unnamedRows(model)),
		...listing("Origin", ["Of", "Description"], [...events, ["this page", command]]),
	);
}
