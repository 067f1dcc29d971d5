// SPDX-License-Identifier: GPL-3.0-or-later
// A lane for each domain: its share, its split by mode, and its samples over time.

import { amountText } from "./details.js";
import { button, element } from "./dom.js";
import { sumOf } from "./model.js";
import { MODES, countText, percentText, rangeText, share, timeText, visible } from "./text.js";

/** @import { Interval, Profile } from "./document.js" */
/** @import { Model } from "./model.js" */
/** @import { Branch } from "./tree.js" */

/**
 * @typedef {object} Timeline
 * @property {Map<string, (Interval & { isOld: boolean })[]>} lanes by the domain's name
 * @property {number} start
 * @property {number} end
 * @property {number} peak the highest rate of any lane, so that lanes can be compared
 */

const SVG = "http://www.w3.org/2000/svg";

/**
 * Samples a second. An interval that a dump cut very short says little, and must not set the scale.
 * @param {Interval} interval
 */
function rateOf(interval) {
	return (1000 * interval.count) / Math.max(interval.end_ms - interval.start_ms, 100);
}

/** @param {Model} model */
function timelineOf(model) {
	/** @type {Timeline} */
	const timeline = { lanes: new Map(), start: Infinity, end: 0, peak: 0 };
	const { profile, baseline } = model.source;

	for (const side of baseline ? [baseline, profile] : [profile]) {
		for (const interval of side.timeline) {
			if (side.events[interval.event].name !== model.eventName || !interval.end_ms) continue;

			const name = visible(side.domains[interval.domain].name);
			const lane = timeline.lanes.get(name) ?? [];

			lane.push({ ...interval, isOld: side === baseline });
			timeline.lanes.set(name, lane);
			timeline.start = Math.min(timeline.start, interval.start_ms);
			timeline.end = Math.max(timeline.end, interval.end_ms);
			timeline.peak = Math.max(timeline.peak, rateOf(interval));
		}
	}
	return timeline;
}

/**
 * @param {Timeline} timeline
 * @param {string} name
 */
function chartOf({ lanes, start, end, peak }, name) {
	const intervals = lanes.get(name) ?? [];
	const chart = document.createElementNS(SVG, "svg");
	const box = element("div", "chart", chart);

	chart.setAttribute("viewBox", "0 0 1000 100");
	chart.setAttribute("preserveAspectRatio", "none");
	for (const isOld of [true, false]) {
		const path = document.createElementNS(SVG, "path");
		const bars = intervals
			.filter((interval) => interval.isOld === isOld)
			.map((interval) => {
				const left = 1000 * share(interval.start_ms - start, end - start);
				const right = 1000 * share(interval.end_ms - start, end - start);
				const height = Math.max((100 * rateOf(interval)) / peak, 4);
				return `M${left},100v${-height}H${right}V100z`;
			});

		path.setAttribute("d", bars.join(""));
		path.setAttribute("class", isOld ? "before" : "");
		chart.append(path);
	}
	box.addEventListener("mousemove", (event) => {
		const time = start + (end - start) * share(event.offsetX, box.clientWidth);
		const at = intervals.find((each) => each.start_ms <= time && time < each.end_ms);

		box.title = at
			? `${rangeText(at.start_ms, at.end_ms)}\n${countText(at.count)} samples`
			: `${timeText(time)}\nno samples`;
	});
	return box;
}

/** @param {Branch} domain */
function splitOf(domain) {
	const bar = element("div", "split");
	const words = [];

	for (const [mode, title] of MODES) {
		const counts = sumOf(domain.rows.filter((row) => row.sample.mode === mode));
		const part = share(counts.count, domain.total.count);

		if (!part) continue;
		bar.appendChild(element("div", mode)).style.width = `${100 * part}%`;
		words.push(`${title} ${percentText(part)}`);
	}
	bar.role = "img";
	bar.title = words.join(", ");
	return bar;
}

/**
 * "HVM 2". A guest that was started again has had several ids.
 * @param {Profile} profile
 * @param {string} name
 */
function kindOf(profile, name) {
	const boots = profile.domains.filter((each) => visible(each.name) === name);

	if (!boots.length || boots[0].type === "native") return "";
	return `${boots[0].type.toUpperCase()} ${[...new Set(boots.map((boot) => boot.id))].join(", ")}`;
}

/** @param {Timeline} timeline */
function axisOf({ start, end, peak }) {
	if (!end) return element("div", "axis quiet", "This recording holds no times.");

	const [from, to] = rangeText(start, end).split(" to ");
	return element(
		"div",
		"axis quiet",
		element("span", "", to.length < from.length ? from.slice(11) : from),
		element("span", "", `full height: ${countText(Math.round(peak))} samples/s`),
		element("span", "", to),
	);
}

/**
 * @param {HTMLElement} box
 * @param {Branch} root
 * @param {(domain: Branch) => void} choose
 */
export function drawDomains(box, root, choose) {
	const { model } = root;
	const timeline = timelineOf(model);
	const lanes = root.children.map((domain) => {
		const { name } = domain.item;
		const kind = element("span", "quiet", ` ${kindOf(model.source.profile, name)}`);

		return element(
			"div",
			"lane",
			element(
				"div",
				"name",
				button("link", () => choose(domain), name),
				kind,
			),
			element("div", "number", amountText(model, domain.total)),
			splitOf(domain),
			chartOf(timeline, name),
		);
	});

	box.replaceChildren(element("div", "lanes", ...lanes, axisOf(timeline)));
}
