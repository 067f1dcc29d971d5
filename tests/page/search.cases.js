// SPDX-License-Identifier: GPL-3.0-or-later
// Searching, going to matches, frames that are too narrow to draw, and a function's callers.

import assert from "node:assert/strict";
import { makePage } from "./browser.js";
import {
	crumbs,
	drive,
	frame,
	frames,
	lines,
	makeSmallProfile,
	press,
	reload,
	text,
	travel,
} from "./steps.js";

const RARE = 3000;
const SAMPLES = [
	"image libc file path=/lib/libc.so.6",
	"image blob file path=/lib/blob.so",
	"10 a:main;a:operator+",
	"2 a:main;a:operator*",
	"360 a:main;a:operator()",
	"7 a:main;a:md5",
	"30 a:main;blob",
	"100 a:main;a:small;libc:malloc",
	"50 a:main;a:large;libc:malloc",
	"270 a:main;a:large;libc:malloc;libc:sbrk",
	"9 a:main;a:large;libc:malloc;libc:hook;libc:malloc",
	"3 a:main;a:one;a:needle",
	"2 a:main;a:two;a:needle",
	"1 a:needle",
	"4 a:main;libc:dom0",
	"5 a:main;a:dom0",
	"6147 a:main;a:busy",
	// Their names have no digits, which a search below looks for.
	...Array.from(
		{ length: RARE },
		(_, i) => `1 a:main;a:rare_${String(i).replace(/\d/g, (digit) => "abcdefghij"[digit])}`,
	),
];

async function search(page, mode, query) {
	await page.selectOption("#mode", { label: mode });
	await page.fill("#search", query);
	return text(page, "#matched");
}

/** The frame under the keyboard must be a match, wide enough to read, and within the window. */
async function expectMatchInSight(page, name) {
	const cursor = page.locator("#flame .cursor.match");
	const [box, stage] = [await cursor.boundingBox(), await page.locator("#stage").boundingBox()];

	assert.equal(await cursor.textContent(), name);
	assert.ok(box.y >= stage.y && box.y + box.height <= stage.y + stage.height);
}

const searchCases = {
	async "text is text, and a regular expression is one only when chosen"(page) {
		assert.equal(await page.locator("#mode option:checked").textContent(), "Text");
		for (const [mode, query, count] of [
			["Text", "operator+", 10],
			["Text", "operator*", 2],
			["Text", "operator|", 0],
			["Text", "[0-9]", 0],
			["Text", "malloc ", 429],
			["Text", "image: libc", 433],
			["Text", "no symbols", 30],
			["Text", "(no symbols)", 30],
			["Text", "sym", 0],
			["Regex", "operator+", 372],
			["Regex", "d[0-9]", 7],
			["Regex", "^MD\\d", 0],
			["Regex", "^\\Sd5", 7],
			["Regex", "image: ^(libc|blob)", 463],
			["Whole name", "operator", 0],
			["Whole name", "operator+", 10],
		])
			assert.match(
				await search(page, mode, query),
				new RegExp(`^Matched: ${count} samples`),
				query,
			);
	},

	async "a broken regular expression is said to be so"(page) {
		assert.match(await search(page, "Regex", "operator("), /^Not a regular expression: \w/);
	},

	async "a click in the table draws the function's largest frame, and n the next ones"(page) {
		await press(page, "3");
		await page.getByRole("button", { name: "needle" }).click();
		for (const [visited, last] of [
			["1 of 3", "one"],
			["2 of 3", "two"],
			["3 of 3", "needle"],
			["1 of 3", "one"],
		]) {
			await expectMatchInSight(page, "needle");
			assert.equal(await text(page, "#visited"), visited);
			assert.equal((await crumbs(page)).at(-1), last);
			assert.equal(await text(page, "#matched"), "Matched: 6 samples, 0.06%");
			assert.equal(await text(page, "#frame-name"), "needle");
			await press(page, "n");
		}
		await page.click("#previous");
		assert.equal(await text(page, "#visited"), "1 of 3");
		await travel(page, -1);
		assert.ok(await page.isVisible("#functions"));
	},

	async "going to a match narrows no other view, and typing ends the search for one function"(
		page,
	) {
		await press(page, "3");
		await page.getByRole("button", { name: "needle" }).click();
		await reload(page);
		await press(page, "n", "c");
		assert.match(await text(page, "#subject"), /^needle.*Total 6 samples/s);
		await press(page, "3");
		assert.match((await lines(page, "#functions"))[0], /busy/);
		await page.fill("#search", "mall");
		assert.match(await text(page, "#matched"), /^Matched: 429 samples/);
	},

	async "a click finds that function, and not a namesake or a program"(page) {
		await press(page, "3");
		await page
			.locator("#functions tr", { hasText: "libc" })
			.getByRole("button", { name: "dom0" })
			.click();
		assert.equal(await text(page, "#matched"), "Matched: 4 samples, 0.04%");
		assert.equal(await text(page, "#frame-origin"), "/lib/libc.so.6");
	},

	async "a click on the frames that are too narrow lists them, and each leads on"(page) {
		await press(page, "2");
		await page.locator(".frame.rest", { hasText: /^3,00\d more$/ }).click();
		assert.match(
			await text(page, "#listing-title"),
			/^3,00\d frames below all: 3,0\d\d samples, 30\./,
		);
		await page
			.locator("#listing")
			.getByRole("button", { name: "rare_ba", exact: true })
			.click();
		assert.deepEqual((await frames(page)).slice(0, 3), ["all", "rare_ba", "main"]);
		await press(page, "Backspace");
		await page.fill("#search", "rare_cjjj");
		await page.click(".hides-match");
		assert.deepEqual(await lines(page, "#listing"), ["1 0.01% rare_cjjj a"]);
	},
};

const callerCases = {
	async "a function's callers and callees have all of its samples"(page) {
		await press(page, "3");
		await page
			.locator("#functions tr", { hasText: "malloc" })
			.getByRole("button", { name: "callers" })
			.click();
		await reload(page);
		assert.match(await text(page, "#subject"), /^malloc.*Total 429 samples.*self 159 samples/s);
		assert.deepEqual(await lines(page, "#callers-table"), [
			"329 76.69% large",
			"100 23.31% small",
			"9 2.10% hook",
		]);
		assert.deepEqual(await lines(page, "#callees-table"), [
			"270 62.94% sbrk",
			"159 37.06% (self)",
			"9 2.10% hook",
		]);
		assert.deepEqual(
			(await page.locator("#callers-graph .frame").allTextContents()).slice(0, 5),
			["malloc", "large", "small", "main", "main"],
		);
		await page.locator("#callees-graph").getByText("sbrk").click();
		assert.deepEqual(await lines(page, "#callers-table"), ["270 100.00% malloc"]);
	},

	async "the graph leads to a frame's callers, and its zoom holds there"(page) {
		await frame(page, "large").click();
		await frame(page, "malloc").hover();
		await press(page, "c");
		assert.match(await text(page, "#subject"), /^malloc.*Total 329 samples/s);
		await page.locator("#callers-table").getByRole("button", { name: "large" }).click();
		await page.locator("#callers-table").getByRole("button", { name: "main" }).click();
		assert.deepEqual(await lines(page, "#callers-table"), ["329 100.00% (start of the stack)"]);
	},
};

export function run(t, browser) {
	makeSmallProfile("names", SAMPLES);
	return drive(t, browser, makePage("names"), { ...searchCases, ...callerCases });
}
