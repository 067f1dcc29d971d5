// SPDX-License-Identifier: GPL-3.0-or-later
// What the page says before anything else: which profile it is, and how far it can be trusted.

import { countOf, markedIn } from "./accounting.js";
import { area, button, element } from "./dom.js";
import { modeShares } from "./lanes.js";
import { MARKS, UNTIMED } from "./marks.js";
import { sumOf } from "./model.js";
import { countText, durationText, percentText, rangeText, share, visible } from "./text.js";

/** @import { Digest, Side } from "./document.js" */
/** @import { Model } from "./model.js" */

/** A share of unnamed samples above this stands out, as it does in opreport. */
const UNNAMED_ALARM = 0.05;

/** @param {Side} side */
function periodOf({ start_ms, end_ms }) {
	return end_ms ? `${rangeText(start_ms, end_ms)} (${durationText(end_ms - start_ms)})` : "";
}

/** @param {Digest} digest */
export function drawHeader({ sides: [profile, baseline], folded }) {
	// Linux calls a machine that was given no name "(none)".
	const host = profile.host && profile.host !== "(none)" ? visible(profile.host) : "Profile";
	const facts = baseline
		? [`Before: ${periodOf(baseline) || "undated"}`, `After: ${periodOf(profile) || "undated"}`]
		: [periodOf(profile), profile.cpu, profile.kernel && `Linux ${profile.kernel}`];

	document.title = `${host} · domprof`;
	area("host").textContent = host;
	area("recording").textContent = area("recording").title = visible(
		facts.filter(Boolean).join(" · "),
	);
	area("folded").textContent = folded ? `${folded[0].toUpperCase()}${folded.slice(1)}.` : "";
}

/**
 * @param {Model} model
 * @param {() => void} explain
 */
export function drawFigures(model, explain) {
	const [profile, baseline] = model.source.digest.sides;
	/** @type {(name: string, value: string, alarm?: boolean) => HTMLElement} */
	const figure = (name, value, alarm = false) =>
		button(alarm ? "alarm" : "", explain, element("strong", "", value), " ", name);
	/** @type {(name: string, side: Side) => HTMLElement} */
	const losses = (name, { accounting }) => {
		const lost = countOf(accounting, "lost");
		const part = lost ? ` (${percentText(share(lost, countOf(accounting, "taken")))})` : "";
		// OProfile did not store its losses.
		const known = accounting.some((account) => account.source !== "oprofile");
		return figure(name, known ? countText(lost) + part : "unknown", lost > 0);
	};
	const marks = MARKS.map((mark) => {
		const { now } = markedIn(model, mark);
		const isCount = mark.bit === UNTIMED;
		return now
			? figure(mark.name, isCount ? countText(now) : percentText(share(now, model.total.now)))
			: "";
	});
	const unnamed = model.newShare(sumOf(model.rows.filter((row) => row.sampled.unnamed)));
	const warnings = model.source.digest.sides.flatMap((side) => [
		...side.notes.filter((note) => note.kind !== "blind-spot"),
		...side.short_stacks,
	]).length;
	const isWait = model.metric.event.measure === "waiting-time";
	const noun = !model.isDiff && model.total.now === 1 ? "sample" : "samples";
	const what = !model.metric.isTime ? noun : isWait ? "waiting" : "in Xen";

	area("figures").replaceChildren(
		model.isDiff ? figure(`${what} before`, model.figure(model.total.old)) : "",
		baseline ? losses("lost before", baseline) : "",
		figure(model.isDiff ? `${what} after` : what, model.figure(model.total.now)),
		losses(baseline ? "lost after" : "lost", profile),
		figure("unnamed", percentText(unnamed), unnamed > UNNAMED_ALARM),
		...marks,
		warnings ? figure(warnings > 1 ? "warnings" : "warning", String(warnings), true) : "",
	);
}

/** @param {Model} model */
export function drawLegend(model) {
	/** @type {(colour: string, text: string) => HTMLElement} */
	const key = (colour, text) => element("span", "", element("i", `swatch ${colour}`), text);

	area("legend").replaceChildren(
		...(model.isDiff
			? [key("grew", "Share grew"), key("shrank", "Share shrank"), "Width: before + after"]
			: modeShares(model, model.rows).map(({ mode, text }) => key(mode, text))),
	);
}
