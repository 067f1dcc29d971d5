// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the document, and connects the controls and the keys to the page.

import { area, byId, option } from "./dom.js";
import { drawHeader } from "./header.js";
import { Page } from "./page.js";
import { unpack } from "./source.js";
import { recallTheme, switchTheme } from "./theme.js";

/** @import { Source } from "./source.js" */

function showHelp() {
	byId("help", HTMLDialogElement).showModal();
}

/** @param {Page} page */
function showCallersOfFrame(page) {
	page.showCallers(
		page.scene.isGraph || page.scene.subject ? page.views.details.item : undefined,
	);
}

/** @param {Page} page */
function connectKeys(page) {
	const search = byId("search", HTMLInputElement);
	/** @type {Map<string, () => void>} */
	const keys = new Map([
		["1", () => page.setView("flame")],
		["2", () => page.setView("bottom-up")],
		["3", () => page.setView("functions")],
		["4", () => page.setView("accounting")],
		["c", () => showCallersOfFrame(page)],
		["g", () => page.setView("groups")],
		["/", () => (search.focus(), search.select())],
		["n", () => page.visitMatch(1)],
		["N", () => page.visitMatch(-1)],
		["?", showHelp],
		["t", switchTheme],
		["Backspace", () => page.zoomOut()],
		["Escape", () => page.widen()],
	]);
	/** @type {Map<string, () => void>} */
	const searchKeys = new Map([
		["Enter", () => (page.scene.isGraph ? page.visitMatch(1) : page.focusView())],
		["Escape", () => (page.type(""), page.focusView())],
	]);

	document.addEventListener("keydown", (event) => {
		const { key, target } = event;
		const action = (target === search ? searchKeys : keys).get(key);
		const usesArrows = target === search || target instanceof HTMLSelectElement;

		if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
		if (document.querySelector("dialog[open]")) return;
		// In a list, a letter chooses the entry that begins with it.
		if (target instanceof HTMLSelectElement && /^[a-z]$/i.test(key)) return;
		if (action) {
			event.preventDefault();
			action();
		} else if (key.startsWith("Arrow") && !usesArrows && page.scene.isGraph) {
			page.focusView();
			page.views.flame.press(event);
		}
	});
}

/**
 * @param {Page} page
 * @param {Source} source
 */
function connectControls(page, { metrics }) {
	const events = byId("event", HTMLSelectElement);
	const mode = byId("mode", HTMLSelectElement);
	const search = byId("search", HTMLInputElement);

	events.append(...metrics.map(({ name, title }) => option(name, title)));
	events.disabled = metrics.length < 2;
	events.addEventListener("change", () => page.go({ event: events.value, look: "" }));
	mode.addEventListener("change", () => page.setMode(mode.value));
	search.addEventListener("input", () => page.type(search.value));
	for (const tab of area("views").querySelectorAll("button"))
		tab.addEventListener("click", () => page.setView(tab.dataset.view ?? ""));
	for (const [id, action] of Object.entries({
		theme: switchTheme,
		"show-help": showHelp,
		"show-callers": () => showCallersOfFrame(page),
		previous: () => page.visitMatch(-1),
		next: () => page.visitMatch(1),
	}))
		area(id).addEventListener("click", action);
}

async function start() {
	recallTheme();

	const source = await unpack(area("data").textContent ?? "");
	const page = new Page(source);

	drawHeader(source.digest);
	connectControls(page, source);
	connectKeys(page);
	addEventListener("popstate", () => page.load());
	addEventListener("resize", () => page.views.drawGraphs(page.scene));
	area("status").hidden = true;
	page.load();
}

start().catch((error) => {
	area("status").hidden = false;
	area("status").textContent =
		`This page cannot show its profile (${error}). It needs a browser from mid-2024 or ` +
		"later, and the whole file as opreport wrote it.";
});
