// SPDX-License-Identifier: GPL-3.0-or-later
// Draws a scene. A table is filled again only when its rows change, so it keeps its length and place.

import { drawAccounting } from "./accounting.js";
import { Axis } from "./axis.js";
import { Callers } from "./callers.js";
import { drawCrumbs } from "./crumbs.js";
import { Details } from "./details.js";
import { area, byId } from "./dom.js";
import { Flame } from "./flame.js";
import { showFunctions } from "./functions.js";
import { drawKeys, showGroups, showWaits } from "./groups.js";
import { drawFigures, drawLegend } from "./header.js";
import { drawLanes } from "./lanes.js";
import { listFrames } from "./listing.js";
import { memo } from "./memo.js";
import { sumOf } from "./model.js";
import { Ranges } from "./ranges.js";
import { Table } from "./table.js";
import { percentText, share } from "./text.js";

/** @import { FunctionEntry } from "./functions.js" */
/** @import { GroupEntry } from "./groups.js" */
/** @import { Model } from "./model.js" */
/** @import { Page } from "./page.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Search } from "./search.js" */
/** @import { Item, Source } from "./source.js" */
/** @import { Branch } from "./tree.js" */

const FIRST_WAITS = 6;

/** @param {Scene} scene */
function matchedText({ model, focus, search }) {
	if (!search || search.problem) return search?.problem ?? "";

	const matched = sumOf(search.filter(focus.rows));
	const isNarrowed = !model.isDiff && focus.total.now < model.total.now;
	const part = isNarrowed
		? ` (${percentText(share(matched.now, focus.total.now))} of the zoom)`
		: "";

	return `Matched: ${model.describe(matched)}${part}`;
}

/** @param {Model} model */
function lackText({ isDiff, total, untimed }) {
	if (total.now && (total.old || !isDiff)) return "";
	if (untimed.length)
		return "The durations of these exits are not known. Choose the event's count to see them.";
	if (total.now || total.old)
		return `This event has no samples ${total.now ? "before" : "after"}, so there is nothing to compare.`;
	return "This event has no samples in the chosen time.";
}

/** @param {Scene} scene */
function arrange({ view, isGraph, model, offered, search, subject }) {
	const hasWaits = offered.includes("behind");
	// With few stacks the graph is a few rows high, and the table says more.
	const isFlat = view === "flame" && model.isMostlyFlat && !hasWaits;
	const isSampled = !offered.includes("reason");
	const lack = lackText(model);

	for (const [id, isShown] of Object.entries({
		flame: isGraph,
		details: isGraph || subject,
		waits: hasWaits && (view === "flame" || view === "groups"),
		"no-samples": lack,
		legend: isGraph,
		"no-stacks": isFlat && !model.stacked && isSampled,
		functions: view === "functions" || isFlat,
		callers: subject,
		groups: view === "groups",
		accounting: view === "accounting",
		context: view !== "accounting",
		stepping: search,
	}))
		area(id).hidden = !isShown;
	for (const tab of area("views").querySelectorAll("button"))
		tab.ariaPressed = String(tab.dataset.view === view);
	area("no-samples").textContent = lack;
	byId("event", HTMLSelectElement).value = model.metric.name;
}

export class Views {
	details = new Details();
	#page;
	#axis;
	#ranges;
	#callers;
	/** @type {Table<FunctionEntry>} */
	#functions = new Table(area("functions"));
	/** @type {Table<GroupEntry>} */
	#groups = new Table(area("groups"));
	/** @type {Table<GroupEntry>} */
	#waits = new Table(area("waits"), FIRST_WAITS);

	/**
	 * @param {Source} source
	 * @param {Page} page
	 */
	constructor(source, page) {
		/** @param {Branch} branch */
		const zoom = (branch) => page.zoom(branch);

		this.#page = page;
		this.#axis = new Axis(source);
		this.#ranges = new Ranges(this.#axis, source.digest.sides.length < 2, (spans) =>
			page.narrow(spans),
		);
		this.flame = new Flame(area("flame"), {
			choose: zoom,
			list: (parent, children) => listFrames(parent, children, page.scene.search, zoom),
			describe: (branch) => this.details.show(branch, page.scene.focus),
		});
		this.#callers = new Callers(
			(item) => page.showCallers(item),
			(parent, children, choose) => listFrames(parent, children, page.scene.search, choose),
			(branch) => this.details.show(branch, branch.lineage[0]),
		);
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { model, scope, widest, search, subject } = scene;
		const crumbs = widest.inverted
			? [...scope.lineage, ...widest.lineage.slice(1)]
			: widest.lineage;
		// A click on a function's name must not empty the table that it came from.
		const filter = search?.only ? undefined : search;

		arrange(scene);
		this.#drawSurroundings(model, scene.offered);
		this.#ranges.show(scene.spans);
		drawCrumbs(area("crumbs"), crumbs, (branch) => this.#page.zoom(branch));
		area("matched").textContent = matchedText(scene);
		if (!area("waits").hidden) this.#showWaits(scope);
		if (!area("functions").hidden) this.#showFunctions(scope, filter);
		if (!area("groups").hidden) this.#showGroups(scope, search);
		if (!area("accounting").hidden) drawAccounting(area("accounting"), model);
		if (subject) this.#showCallers(scope, subject);
		this.drawGraphs(scene);
	}

	/**
	 * Only these depend on the size of the window.
	 * @param {Scene} scene
	 */
	drawGraphs({ isGraph, widest, search, subject }) {
		if (isGraph) this.flame.draw(widest, search);
		if (subject) this.#callers.draw(search);
	}

	/** @type {(model: Model, offered: string[]) => void} */
	#drawSurroundings = memo((model, offered) => {
		const page = this.#page;

		drawFigures(model, () => page.setView("accounting"));
		drawLanes(area("lanes"), model, this.#axis, (domain) => page.zoomToDomain(domain));
		drawKeys(area("keys"), model.keys, offered, (by) => page.groupBy(by));
		drawLegend(model);
	});

	/** @type {(scope: Branch) => void} */
	#showWaits = memo((scope) => showWaits(this.#waits, scope));

	/** @type {(scope: Branch, search: Search | undefined) => void} */
	#showFunctions = memo((scope, search) =>
		showFunctions(this.#functions, scope, search, this.#page),
	);

	/** @type {(scope: Branch, search: Search | undefined) => void} */
	#showGroups = memo((scope, search) =>
		showGroups(this.#groups, scope, search, (group) => this.#page.zoom(group, "flame")),
	);

	/** @type {(scope: Branch, subject: Item) => void} */
	#showCallers = memo((scope, subject) => this.#callers.show(scope, subject));
}
