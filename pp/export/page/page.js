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

/** What any new search does away with. */
const NEW_SEARCH = { only: "", look: "" };

export class Page {
	#state = readAddress();
	/** @type {Tour | undefined} */
	#tour;
	/** Whether the last step was typing in the search box. */
	#isTyping = false;
	/** @type {Map<string, number>} How far each view was scrolled when it was left. */
	#scrolls = new Map();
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
		this.#revealZoom();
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
		area(this.scene.isGraph ? "flame" : "stage").focus({ preventScroll: true });
	}

	/** @param {string} view */
	setView(view) {
		this.go({ view, look: "" });
		this.#revealZoom();
	}

	/** @param {string} by */
	groupBy(by) {
		const { scope } = this.#sceneOf({ ...this.#state, by });

		this.go({ by, ...zoomTo(scope) });
		this.#revealZoom();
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
		this.go({ ...NEW_SEARCH, search }, this.#isTyping);
		this.#isTyping = true;
	}

	/** @param {string} mode */
	setMode(mode) {
		this.go({ ...NEW_SEARCH, mode });
	}

	/**
	 * @param {Branch} branch
	 * @param {string} view
	 */
	zoom(branch, view = this.scene.view) {
		this.go({ ...zoomTo(branch), view });
		this.#revealZoom();
	}

	/** @param {string} name */
	zoomToDomain(name) {
		const { keys } = this.scene.model;
		const by = keys[0] === "domain" ? this.#state.by : [...new Set(["domain", ...keys])].join();
		const { root, view } = this.#sceneOf({ ...this.#state, by });
		const domain = root.follow(
			tokenOf(root.model.source.item("group", name, { key: "domain" })),
		);

		this.go({ by, ...zoomTo(domain), view: view === "accounting" ? "flame" : view });
		this.#revealZoom();
	}

	zoomOut() {
		const above = this.scene.widest.parent ?? this.scene.scope.parent;
		if (above) this.zoom(above);
	}

	/** Undoes the search if there is one, else the zoom, else the ranges of time. */
	widen() {
		const { search, focus, scope, root } = this.scene;

		if (search) this.go({ ...NEW_SEARCH, search: "" });
		else if (focus.parent || scope.parent) this.zoom(root);
		else this.narrow([]);
	}

	/** @param {Item} [item] without one, the function that was shown there last */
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
		this.go({ view: "flame", search: item.name, only: tokenOf(item), look: "" });
		this.visitMatch(1, true);
	}

	/**
	 * @param {number} way 1 for the next match, -1 for the previous one
	 * @param {boolean} amends as for go()
	 */
	visitMatch(way, amends = this.#tour !== undefined) {
		if (!this.scene.isGraph) this.setView("flame");

		const { search, focus } = this.scene;
		const tour = this.#tour ?? (search && new Tour(search, focus));
		const { flame } = this.views;

		this.focusView();
		if (!tour?.length) return;

		const { match, zoom } = tour.step(way, flame.pixels);

		this.go({ look: zoom.route(focus.depth) }, amends);
		// A graph of very many frames is drawn only to some depth.
		if (!flame.shows(match)) this.go({ look: match.route(focus.depth) }, true);
		flame.reveal(match);
		this.#tour = tour;
		area("visited").textContent = `${countText(tour.at + 1)} of ${countText(tour.length)}`;
	}

	#revealZoom() {
		this.focusView();
		if (this.scene.isGraph) this.views.flame.reveal(this.scene.widest);
	}

	/** @param {State} state */
	#show(state) {
		const [before, scene] = [this.scene, this.#sceneOf(state)];
		const search = byId("search", HTMLInputElement);
		const mode = ["name", "regex"].includes(state.mode) ? state.mode : "";

		[this.#state, this.scene, this.#tour, this.#isTyping] = [state, scene, undefined, false];
		if (search.value !== state.search) search.value = state.search;
		byId("mode", HTMLSelectElement).value = scene.search?.only ? "only" : mode;
		area("visited").textContent = "";
		this.#scrolls.set(
			before.view,
			before.subject && before.subject !== scene.subject ? 0 : area("stage").scrollTop,
		);
		this.views.draw(scene);
		area("stage").scrollTop = this.#scrolls.get(scene.view) ?? 0;
	}
}

/** @param {Branch} branch */
function zoomTo(branch) {
	return {
		look: "",
		...(branch.inverted ? { up: branch.route() } : { zoom: branch.route(), up: "" }),
	};
}
