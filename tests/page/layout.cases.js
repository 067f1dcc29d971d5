// SPDX-License-Identifier: GPL-3.0-or-later
// Widths, scrolling, focus, long names, and what the accounting explains.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { makePage } from "./browser.js";
import { crumbs, drive, frame, makeSmallProfile, press, tab, table, text } from "./steps.js";

const LONG = `store::Table<${"std::pair<int, std::vector<char>>, ".repeat(12)}int>::insert(int)`;
const MANY = Array.from({ length: 1500 }, (_, i) => `1 a:main;a:function_${i}`);
const SMALL_WINDOW = { viewport: { width: 1024, height: 700 } };

const top = async (locator) => (await locator.boundingBox()).y;
const isCut = (locator) =>
	locator.evaluateAll((all) => all.some((each) => each.scrollWidth > each.clientWidth));

function scrollDown(page) {
	return page.locator("#stage").evaluate((stage) => stage.scrollTo(0, 2000));
}

async function pasted(page) {
	await page.focus("#search");
	await press(page, "Control+a", "Control+v");
	return page.inputValue("#search");
}

const cases = {
	async "headings stay while the table scrolls, and the graph then begins at its top"(page) {
		const stage = await top(page.locator("#stage"));

		await press(page, "3");
		await scrollDown(page);
		assert.ok((await top(page.locator("#functions tbody tr").first())) < 0);
		assert.equal(await top(page.locator("#functions th").first()), stage);
		await press(page, "1");
		assert.equal(await top(frame(page, "all")), stage);
	},

	async "a resize redraws the graph, and keeps the rows that were asked for"(page) {
		await press(page, "3");
		await page.click(".more");
		await press(page, "1");

		const before = (await frame(page, "all").boundingBox()).width;

		await page.setViewportSize({ width: 1224, height: 700 });
		await page.waitForFunction(
			(wanted) => document.querySelector(".frame").offsetWidth === wanted,
			before + 200,
			{ polling: 20 },
		);
		await press(page, "3");
		await page.setViewportSize({ width: 1100, height: 700 });
		await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
		assert.equal((await table(page)).length, 1200);
	},

	async "after a click on a tab or a button, the arrows move between frames"(page) {
		await tab(page, "Bottom-up");
		await press(page, "ArrowDown");
		assert.equal(await text(page, "#frame-name"), LONG);
		await page.click("#theme");
		await press(page, "ArrowDown");
		assert.equal(await text(page, "#frame-name"), "serve");
	},

	async "a long name leaves every crumb readable"(page) {
		await frame(page, LONG).click();
		assert.deepEqual(await crumbs(page), [
			"all",
			"dom0",
			"a",
			"serve",
			"store::Table<…>::insert()",
		]);
		assert.ok(!(await isCut(page.locator("#crumbs, #crumbs span, #crumbs button"))));
	},

	async "a button copies the whole name"(page) {
		await frame(page, LONG).click();
		await page.click("#copy");
		assert.equal(await pasted(page), LONG);
	},

	async "Ctrl+C copies the name under the pointer"(page) {
		await frame(page, "serve").hover();
		await press(page, "Control+c");
		assert.equal(await pasted(page), "serve");
	},

	async "the figure for truncated stacks leads to their meaning and their program"(page) {
		await page.getByRole("button", { name: "truncated" }).click();

		const [, first] = await table(page, "#accounting tr");
		assert.deepEqual(first.slice(0, 4), ["500", "10.00%", "truncated", "a in dom0"]);
		assert.match(first[4], /outer frames .* --callgraph/);
	},
};

const diffCases = {
	async "a diff's table has room for names, however it is sorted"(page) {
		for (const width of [1024, 1280]) {
			await page.setViewportSize({ width, height: 700 });
			await press(page, "3");
			for (let click = 0; click < 2; click++) {
				await page.getByRole("button", { name: "Self change" }).click();
				assert.ok(
					(await page.locator("#functions .named").first().boundingBox()).width >= 200,
				);
				assert.ok(
					!(await isCut(page.locator("#stage, #functions td.number, #functions th"))),
				);
				assert.ok(
					!(await isCut(
						page.locator("#functions .named .link", { hasText: /^function_/ }),
					)),
				);
			}
		}
	},

	async "a diff's accounting has both sides"(page) {
		await press(page, "4");

		const sections = await page.$$eval("#accounting h2", (titles) =>
			titles.map((title) => `${title.textContent}: ${title.nextSibling.lastChild.innerText}`),
		);
		for (const wanted of [
			/^After: samples that are less than exact: 500\s+10.00%\s+truncated/,
			/^Before: samples that are less than exact: 20\s+20.00%\s+truncated/,
			/^Before: samples taken.*: dom0\s+perf\s+103\s+100\s+3/,
			/^Before: unnamed samples: 30\s+30.00%\s+\/lib\/.*old.so\s+\w/,
			/^Before: events: TIMER/,
		])
			assert.ok(
				sections.some((section) => wanted.test(section)),
				`${wanted} in\n${sections.join("\n")}`,
			);
	},
};

export async function run(t, browser) {
	makeSmallProfile("long", [
		`image old file path=/lib/${"a-library-with-a-long-name-".repeat(4)}old.so`,
		"50 a:main;a:serve app=a",
		"30 old app=a",
		"20 a:serve app=a flags=1",
		"tally overflow 3",
	]);
	renameSync("long/samples/current", "long/samples/old");
	makeSmallProfile("long", [
		`3000 a:serve;a:${LONG.replaceAll(" ", "%20")} app=a`,
		"500 a:deep app=a flags=1",
		...MANY.map((line) => `${line} app=a`),
	]);
	await drive(t, browser, makePage("long"), cases, SMALL_WINDOW);
	await drive(
		t,
		browser,
		makePage("long", "{", "session:old", "}", "{}"),
		diffCases,
		SMALL_WINDOW,
	);
}
