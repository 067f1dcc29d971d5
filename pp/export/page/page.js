// SPDX-License-Identifier: GPL-3.0-or-later
// What the reader can do. Each action changes the address, and what is drawn follows from that.

import { readAddress, spellSpan, tokenOf, writeAddress } from "./address.js";
import { area, byId } from "./dom.js";
import { sceneMaker } from "./scene.js";
import { countText } from "./text.js";
import { Tour } from "./tour.js";
import { Views } from "./views.js";

/** @import { Span, State } from "./address.js" */
/** @import { Item, Source } from "./source.js" */
/** @import { Branch } from "./tree.js" */

export class Page {
	#state = readAddress();
	/** @type {Tour | undefined} */
	#tour;
	#sceneOf;

	/** @param {Source} source */
	constructor(source) {
		this.#sceneOf = sceneMaker(source);
		this.scene = this.#sceneOf(this.#state);
		this.views = new Views(source, this);
	}

	/** Shows what the address says. */
	load() {
		this.#show(readAddress());
		this.#revealFocus();
	}

	/**
	 * @param {Partial<State>} change
	 * @param {boolean} amends whether Back is to undo it along with the step before
	 */
	go(change, amends = false) {
		const state = { ...this.#state, ...change };

		this.#show(state);
		writeAddress(state, amends);
	}

	/** Lets the keys act on the view, and not on the control that was used last. */
	focusView() {
		(area("flame").hidden ? area("stage") : area("flame")).focus({ preventScroll: true });
	}

	/** @param {string} view */
	setView(view) {
		this.go({ view: view === "flame" ? "" : view });
		this.#revealFocus();
	}

	/** @param {Span[]} spans */
	narrow(spans) {
		this.go({ time: spellSpan(spans[0]), versus: spellSpan(spans[1]) });
	}

	/**
	 * All that is typed in one go is one step for Back.
	 * @param {string} search
	 */
	type(search) {
		this.go({ search }, Boolean(search && this.#state.search));
	}

	/**
	 * @param {Branch} branch
	 * @param {string} view
	 */
	zoom(branch, view = this.scene.view) {
		const isShown = view !== "flame" && view !== "accounting";

		this.go({ ...zoomTo(branch), view: isShown ? view : "" });
		this.#revealFocus();
	}

	/** @param {string} name */
	zoomToDomain(name) {
		const { model, view } = this.scene;
		const others = model.keys.filter((key) => key !== "domain");

		this.go({
			view: view === "accounting" ? "" : this.#state.view,
			by: model.keys[0] === "domain" ? this.#state.by : ["domain", ...others].join(),
			zoom: tokenOf(model.source.item("group", name, { key: "domain" })),
			up: "",
		});
		this.#revealFocus();
	}

	zoomOut() {
		const above = this.scene.focus.parent ?? this.scene.scope.parent;
		if (above) this.zoom(above);
	}

	/** Undoes the search if there is one, else the zoom, else the ranges of time. */
	widen() {
		if (this.#state.search) this.go({ search: "" });
		else if (this.#state.zoom || this.#state.up) this.zoom(this.scene.root);
		else this.narrow([]);
	}

	/** @param {Item} [item] */
	showCallers(item) {
		this.go({
			view: "callers",
			of: item?.kind === "function" ? tokenOf(item) : this.#state.of,
		});
		this.focusView();
	}

	/**
	 * Searches for a function, and goes to its largest frame.
	 * @param {Item} item
	 */
	find(item) {
		this.go({ view: "", search: item.name, mode: "name" });
		this.#beginTour()?.aimAt(item);
		this.visitMatch(1, true);
	}

	/**
	 * @param {number} way 1 for the next match, -1 for the previous one
	 * @param {boolean} amends as for go()
	 */
	visitMatch(way, amends = this.#tour !== undefined) {
		if (area("flame").hidden) this.setView("flame");

		const tour = this.#tour ?? this.#beginTour();
		const { flame } = this.views;

		this.focusView();
		if (!tour?.length) return;

		const { match, zoom } = tour.step(way, flame.pixels);

		this.go(zoomTo(zoom), amends);
		// A graph of very many frames is drawn only to some depth.
		if (!flame.shows(match)) this.go(zoomTo(match), true);
		flame.reveal(match);
		this.#tour = tour;
		area("visited").textContent = `${countText(tour.at + 1)} of ${countText(tour.length)}`;
	}

	#beginTour() {
		const { search, focus } = this.scene;
		return (this.#tour = search && new Tour(search, focus));
	}

	#revealFocus() {
		this.focusView();
		if (!area("flame").hidden) this.views.flame.reveal(this.scene.focus);
	}

	/** @param {State} state */
	#show(state) {
		const before = this.scene;
		const search = byId("search", HTMLInputElement);

		this.#state = state;
		this.#tour = undefined;
		this.scene = this.#sceneOf(state);
		if (search.value !== state.search) search.value = state.search;
		byId("mode", HTMLSelectElement).value = ["name", "regex"].includes(state.mode)
			? state.mode
			: "";
		area("visited").textContent = "";
		if (before.view !== this.scene.view || before.subject !== this.scene.subject)
			area("stage").scrollTo(0, 0);
		this.views.draw(this.scene);
	}
}

/** @param {Branch} branch */
function zoomTo({ inverted, route }) {
	return inverted ? { up: route } : { zoom: route, up: "" };
}
