// SPDX-License-Identifier: GPL-3.0-or-later
// A lane for each domain: its share, its split by mode, and its samples over time.

import { button, element, titled } from "./dom.js";
import { sumOf, sumsBy } from "./model.js";
import { MODES, countText, durationText, percentText, rangeText, share, visible } from "./text.js";

/** @import { Axis } from "./axis.js" */
/** @import { Model, Row } from "./model.js" */

const SVG = "http://www.w3.org/2000/svg";
const MAX_LANES = 100;
/** Of a lane's height, so that a single sample is seen. */
const LOWEST_BAR = 0.04;

/**
 * For each domain and each side of the document, its amount at each position of the axis.
 * @param {Model} model
 * @param {Axis} axis
 */
function seriesOf({ source, metric }, axis) {
	const { digest } = source;
	const amounts = metric.isTime ? digest.tick_weights : digest.tick_counts;
	/** @type {Map<string, Float64Array[]>} */
	const series = new Map();

	source.eachRow(metric.event, (_, context, first, end) => {
		const domain = source.domainOf(context);
		const sides =
			series.get(domain) ?? digest.sides.map(() => new Float64Array(axis.steps.length));

		series.set(domain, sides);
		for (let tick = first; tick < end; tick++) {
			const position = axis.positions.get(digest.tick_steps[tick]);
			if (position !== undefined) sides[context.side][position] += amounts[tick];
		}
	});
	return series;
}

/**
 * @param {string} classes
 * @param {string[]} strokes
 */
function shape(classes, strokes) {
	const path = document.createElementNS(SVG, "path");

	path.setAttribute("class", classes);
	path.setAttribute("d", strokes.join(""));
	return path;
}

/**
 * @param {Model} model
 * @param {Axis} axis
 * @param {Float64Array[]} sides
 * @param {number} peak
 */
function chartOf(model, axis, sides, peak) {
	const chart = document.createElementNS(SVG, "svg");
	const box = element(
		"div",
		"chart",
		chart,
		element("div", "band first"),
		element("div", "band second"),
	);
	/** @type {(amount: number, position: number) => string} */
	const bar = (amount, position) =>
		amount
			? `M${axis.lefts[position]},1v${-Math.max(amount / peak, LOWEST_BAR).toFixed(3)}h1V1z`
			: "";

	chart.setAttribute("viewBox", `0 0 ${axis.width} 1`);
	chart.setAttribute("preserveAspectRatio", "none");
	chart.append(
		...sides.map((amounts, side) => shape(side ? "before" : "", Array.from(amounts, bar))),
		shape(
			"break",
			axis.breaks.map((middle) => `M${middle},0v1`),
		),
	);
	box.addEventListener("mousemove", (event) => {
		const at = axis.at(
			share(event.clientX - box.getBoundingClientRect().left, box.clientWidth),
		);
		const { from, to } = axis.span(at, at);
		const amount = sides.reduce((sum, amounts) => sum + amounts[at], 0);

		box.title = `${rangeText(1000 * from, 1000 * to)}\n${amount ? model.quantity(amount) : "no samples"}`;
	});
	return box;
}

/**
 * @param {Model} model
 * @param {Row[]} rows
 */
export function modeShares(model, rows) {
	const whole = model.size(sumOf(rows));
	const sums = sumsBy(rows, (row) => model.source.value(row.context, "mode"));

	return MODES.flatMap(([mode, title]) => {
		const part = share(model.size(sums.get(mode) ?? sumOf([])), whole);

		return part ? [{ mode, part, text: `${title} ${percentText(part)}` }] : [];
	});
}

/**
 * @param {Model} model
 * @param {Row[]} rows
 */
function splitOf(model, rows) {
	const bar = element("div", "split");
	const shares = modeShares(model, rows);

	for (const { mode, part } of shares)
		bar.appendChild(element("div", mode)).style.width = `${100 * part}%`;
	bar.role = "img";
	bar.title = shares.map(({ text }) => text).join(", ");
	return bar;
}

/**
 * @param {Model} model
 * @param {Row[]} rows
 */
function shareText(model, rows) {
	const sum = sumOf(rows);

	if (!model.isDiff) return model.describe(sum);
	return `${percentText(model.oldShare(sum))} → ${percentText(model.newShare(sum))}`;
}

/**
 * "HVM 2". A guest that was started again has had several ids.
 * @param {Model} model
 * @param {string} name
 */
function kindOf({ source }, name) {
	const boots = source.digest.sides
		.flatMap((side) => side.domains)
		.filter((each) => each.name === name);

	if (!boots.length || boots[0].type === "native") return "";
	return `${boots[0].type.toUpperCase()} ${[...new Set(boots.map((boot) => boot.id))].join(", ")}`;
}

/**
 * @param {Model} model
 * @param {Axis} axis
 * @param {number} peak
 */
function scaleOf(model, axis, peak) {
	if (!axis.width) return element("div", "axis quiet", "This recording holds no times.");

	const { step_s } = model.source.digest;
	const { from, to } = axis.span(0, axis.steps.length - 1);
	const [start, end] = rangeText(1000 * from, 1000 * to).split(" to ");
	const step = step_s === 1 ? "a second" : `a step of ${durationText(1000 * step_s)}`;

	return element(
		"div",
		"axis quiet",
		element("span", "", end.length < start.length ? start.slice(11) : start),
		element("span", "", `full height: ${model.quantity(peak)} in ${step}`),
		element("span", "", end),
	);
}

/**
 * The lanes keep their order and their charts whatever time is chosen.
 * @param {HTMLElement} box
 * @param {Model} model
 * @param {Axis} axis
 * @param {(domain: string) => void} choose
 */
export function drawLanes(box, model, axis, choose) {
	const { source } = model;
	const series = seriesOf(model, axis);
	const [rows, untimed] = [model.rows, model.untimed].map((all) =>
		Map.groupBy(all, (row) => source.domainOf(row.context)),
	);
	const ranked = Array.from(series, ([name, sides]) => ({
		name,
		sides,
		sum: sides.reduce((all, amounts) => amounts.reduce((a, b) => a + b, all), 0),
		peak: sides.reduce((most, amounts) => amounts.reduce((a, b) => Math.max(a, b), most), 0),
	})).sort((a, b) => b.sum - a.sum);
	const peak = ranked.reduce((most, lane) => Math.max(most, lane.peak), 0);
	const lanes = ranked.slice(0, MAX_LANES).map(({ name, sides }) => {
		const its = rows.get(name) ?? [];
		const link = titled(
			visible(name),
			button("link", () => choose(name), visible(name)),
		);

		return element(
			"div",
			"lane",
			element("div", "named", link, element("span", "quiet", ` ${kindOf(model, name)}`)),
			element(
				"div",
				"number",
				!its.length && untimed.has(name) ? "not timed" : shareText(model, its),
			),
			splitOf(model, its),
			axis.width ? chartOf(model, axis, sides, peak) : element("div", ""),
		);
	});
	const left = ranked.length - lanes.length;

	box.replaceChildren(
		...lanes,
		left ? element("div", "quiet", `${countText(left)} more: see Groups`) : "",
		scaleOf(model, axis, peak),
	);
}
