// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the document, and connects the controls and the keys to the page.

import { area, byId, element } from "./dom.js";
import { Model, eventNames } from "./model.js";
import { Page } from "./page.js";
import { durationText, rangeText, visible } from "./text.js";

/** @import { Export, Profile } from "./document.js" */

/** @param {Profile} profile */
function periodOf({ start_ms, end_ms }) {
	return end_ms ? `${rangeText(start_ms, end_ms)} (${durationText(end_ms - start_ms)})` : "";
}

/** @param {Export} source */
function drawHeader({ profile, baseline }) {
	// Linux calls a machine that was given no name "(none)".
	const host = profile.host && profile.host !== "(none)" ? visible(profile.host) : "Profile";
	const facts = baseline
		? [`Before: ${periodOf(baseline) || "undated"}`, `After: ${periodOf(profile) || "undated"}`]
		: [periodOf(profile), profile.cpu, profile.kernel && `Linux ${profile.kernel}`];

	document.title = `${host} · domprof`;
	area("host").textContent = host;
	area("recording").textContent = visible(facts.filter(Boolean).join(" · "));
}

function switchTheme() {
	const { dataset } = document.documentElement;
	const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

	dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function showHelp() {
	byId("help", HTMLDialogElement).showModal();
}

/** @param {Page} page */
function connectKeys(page) {
	const search = byId("search", HTMLInputElement);
	const toGraph = () => area("flame").focus({ preventScroll: true });
	/** @type {Map<string, () => void>} */
	const keys = new Map([
		["/", () => (search.focus(), search.select())],
		["?", showHelp],
		["t", switchTheme],
		["Backspace", () => page.zoomOut()],
		["Escape", () => page.back()],
	]);
	/** @type {Map<string, () => void>} */
	const searchKeys = new Map([
		["Enter", () => (search.blur(), toGraph())],
		["Escape", () => (page.search(""), search.blur(), toGraph())],
	]);

	area("views")
		.querySelectorAll("button")
		.forEach((tab, i) => keys.set(String(i + 1), () => (tab.click(), tab.focus(), toGraph())));
	document.addEventListener("keydown", (event) => {
		const action = (event.target === search ? searchKeys : keys).get(event.key);

		if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
		if (byId("help", HTMLDialogElement).open) return;
		event.preventDefault();
		action();
	});
	toGraph();
}

function start() {
	/** @type {Export} */
	const source = JSON.parse(area("data").textContent ?? "");
	const events = eventNames(source);
	const chooser = byId("event", HTMLSelectElement);
	const search = byId("search", HTMLInputElement);

	drawHeader(source);
	chooser.append(...events.map((name) => element("option", "", visible(name))));
	chooser.disabled = events.length < 2;

	const page = new Page(new Model(source, events[0]));

	chooser.addEventListener("change", () =>
		page.setModel(new Model(source, events[chooser.selectedIndex])),
	);
	search.addEventListener("input", () => page.search(search.value));
	for (const tab of area("views").querySelectorAll("button"))
		tab.addEventListener("click", () => page.setView(tab.dataset.view ?? ""));
	area("theme").addEventListener("click", switchTheme);
	area("show-help").addEventListener("click", showHelp);
	addEventListener("resize", () => page.draw());
	connectKeys(page);
}

start();
