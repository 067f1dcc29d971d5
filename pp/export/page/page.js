// SPDX-License-Identifier: GPL-3.0-or-later
// What is shown: the event, the view, the zoom and the search.

import { drawAccounting, drawFigures } from "./accounting.js";
import { amountText, showDetails } from "./details.js";
import { area, button, byId, element } from "./dom.js";
import { drawDomains } from "./domains.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { sumOf } from "./model.js";
import { Search, quotePattern } from "./search.js";
import { MODES, percentText, share } from "./text.js";
import { Branch } from "./tree.js";

/** @import { Item, Model } from "./model.js" */

const MAX_CRUMBS = 6;

/** @param {Model} model */
function legendOf(model) {
	/** @type {(colour: string, text: string) => HTMLElement} */
	const key = (colour, text) => element("span", "", element("i", `swatch ${colour}`), text);

	if (model.isDiff)
		return [key("grew", "Share grew"), key("shrank", "Share shrank"), "Width: before + after"];
	return MODES.flatMap(([mode, title]) => {
		const counts = sumOf(model.rows.filter((row) => row.sample.mode === mode));
		return counts.count ? [key(mode, `${title} ${percentText(model.newShare(counts))}`)] : [];
	});
}

export class Page {
	#view = "flame";
	#query = byId("search", HTMLInputElement);
	#flame = new Flame(
		area("flame"),
		(branch) => this.#zoom(branch),
		(branch) => showDetails(area("details"), branch, this.#focus),
	);
	/** @type {Branch} The flame graph's zoom. The other views show only its samples. */
	#scope;
	/** @type {Branch | undefined} The bottom-up view's zoom within that, made when needed. */
	#callers;
	/** @type {FunctionTable} */
	#table;
	/** @type {Search | undefined} */
	#search;

	/** @param {Model} model */
	constructor(model) {
		[this.#scope, this.#table] = this.#load(model);
		this.search(this.#query.value);
	}

	/** @param {Model} model */
	setModel(model) {
		[this.#scope, this.#table] = this.#load(model);
		this.#callers = undefined;
		this.search(this.#query.value);
	}

	/** @param {string} view */
	setView(view) {
		this.#view = view;
		this.draw();
	}

	/** @param {string} query */
	search(query) {
		if (this.#query.value !== query) this.#query.value = query;
		this.#search = query ? new Search(this.#scope.model, query) : undefined;
		this.draw();
	}

	zoomOut() {
		const above = this.#focus.parent ?? this.#scope.parent;
		if (above) this.#zoom(above);
	}

	/** Undoes the search if there is one, else the zoom. */
	back() {
		if (this.#search) this.search("");
		else this.#zoom(this.#scope.lineage[0]);
	}

	draw() {
		const { model, rows } = this.#scope;
		// With few stacks the graph is a few rows high, and the table says more.
		const flat = this.#view === "flame" && model.isMostlyFlat;

		area("flame").hidden = this.#view !== "flame" && this.#view !== "bottom-up";
		area("details").hidden = area("flame").hidden;
		area("no-stacks").hidden = !flat || model.hasStacks;
		area("functions").hidden = this.#view !== "functions" && !flat;
		area("accounting").hidden = this.#view !== "accounting";
		area("context").hidden = !area("accounting").hidden;
		for (const tab of area("views").querySelectorAll("button"))
			tab.ariaPressed = String(tab.dataset.view === this.#view);

		this.#drawCrumbs();
		this.#drawMatched();
		if (!area("flame").hidden) this.#flame.draw(this.#focus, this.#search);
		if (!area("functions").hidden) this.#table.draw(rows, this.#search);
		if (!area("accounting").hidden) drawAccounting(area("accounting"), model);
	}

	get #focus() {
		if (this.#view !== "bottom-up") return this.#scope;
		return (this.#callers ??= new Branch(this.#scope.model, this.#scope.rows, true));
	}

	/**
	 * Draws what changes only with the event.
	 * @param {Model} model
	 * @returns {[Branch, FunctionTable]}
	 */
	#load(model) {
		const root = new Branch(model, model.rows, false);

		drawFigures(area("figures"), model, () => this.setView("accounting"));
		drawDomains(area("domains"), root, (domain) => this.#zoom(domain));
		area("legend").replaceChildren(...legendOf(model));
		return [root, new FunctionTable(area("functions"), model, (item) => this.#find(item))];
	}

	/** @param {Item} item */
	#find(item) {
		this.#view = "flame";
		this.search(`^${quotePattern(item.name)}$`);
		area("flame").focus();
	}

	/** @param {Branch} branch */
	#zoom(branch) {
		this.#callers = branch.inverted ? branch : undefined;
		if (!branch.inverted) this.#scope = branch;
		if (this.#view === "accounting") this.#view = "flame";
		this.draw();
		if (area("flame").hidden) return;
		area("flame").focus({ preventScroll: true });
		this.#flame.reveal(this.#focus);
	}

	#drawCrumbs() {
		const callers = this.#focus.inverted ? this.#focus.lineage.slice(1) : [];
		const crumbs = [...this.#scope.lineage, ...callers].map((branch) =>
			element(
				"span",
				branch.inverted && branch.depth > 1 ? "caller" : "",
				button("link", () => this.#zoom(branch), branch.item.name),
			),
		);

		if (crumbs.length > MAX_CRUMBS)
			crumbs.splice(3, crumbs.length - MAX_CRUMBS + 1, element("span", "", "…"));
		area("crumbs").replaceChildren(...crumbs);
	}

	#drawMatched() {
		const { model, rows, total } = this.#focus;
		let text = "";

		if (this.#search) {
			const matched = sumOf(this.#search.filter(rows));

			text = `Matched: ${amountText(model, matched)}`;
			if (!model.isDiff && total.count < model.total.count)
				text += ` (${percentText(share(matched.count, total.count))} of the zoom)`;
		}
		area("matched").textContent = text;
	}
}
