// SPDX-License-Identifier: GPL-3.0-or-later
// What the cases do to the page, and read from it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { makeProfile, open, opreport, ready } from "./browser.js";

export const frames = (page, more = "") => page.locator(`#flame .frame${more}`).allTextContents();
export const frame = (page, name) =>
	page.locator("#flame .frame").getByText(name, { exact: true }).first();
export const text = (page, selector) => page.locator(selector).innerText();
export const width = async (page, name) => (await frame(page, name).boundingBox()).width;
// Each of a frame's edges is rounded to a pixel.
export const near = (a, b) => assert.ok(Math.abs(a - b) <= 2, `${a} is not ${b}`);

export async function press(page, ...keys) {
	for (const key of keys) await page.keyboard.press(key);
}

export function table(page, selector = "#functions tbody tr") {
	return page.$$eval(selector, (rows) =>
		rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
	);
}

/** Runs each case on a fresh copy of the page. None may cause an error or a request. */
export async function drive(t, browser, url, cases, options) {
	for (const [name, steps] of Object.entries(cases)) {
		await t.test(name, async () => {
			const { page, faults } = await open(browser, url, options);

			assert.deepEqual(faults, []);
			await steps(page);
			assert.deepEqual(faults, []);
			await page.close();
		});
	}
}

export const crumbs = (page) => page.locator("#crumbs button").allTextContents();
export const tab = (page, name) => page.locator("#views").getByRole("button", { name }).click();

/** Each row of a table as one line. */
export async function lines(page, box) {
	return (await table(page, `${box} tbody tr`)).map((cells) => cells.join(" ").trim());
}

export async function reload(page) {
	await page.reload();
	await ready(page);
}

/** Back or Forward, and the drawing that follows. */
export function travel(page, steps) {
	return page.evaluate(
		(delta) =>
			new Promise((resolve) => {
				addEventListener("popstate", () => resolve(), { once: true });
				history.go(delta);
			}),
		steps,
	);
}

/** Drags from the middle of one step of the timeline to that of another. */
export async function drag(page, from, to, steps) {
	const box = await page.locator(".chart").first().boundingBox();
	const x = (step) => box.x + ((step + 0.5) / steps) * box.width;

	await page.mouse.move(x(from), box.y + 5);
	await page.mouse.down();
	await page.mouse.move(x(to), box.y + 5);
	await page.mouse.up();
}

/** Makes the profile that a file in this folder describes. */
export function makeStoredProfile(name) {
	makeProfile(name, readFileSync(new URL(`${name}.txt`, import.meta.url)));
}

/** Makes a profile of the program /a from lines of samples. */
export function makeSmallProfile(session, samples) {
	const head = ["event TIMER 1000000 ns", "domain 0 dom0 pv", "image a file path=/a"];
	makeProfile(session, [...head, ...samples, "slice 1 11"].join("\n"));
}

/** The rows of `opreport --by`, as sorted lines of the samples and the keys' values. */
export function reportBy(session, keys, ...args) {
	const [head, ...rows] = opreport(session, `--by=${keys}`, "--format=csv", ...args)
		.trimEnd()
		.split(/\r?\n/)
		.map((line) => line.replaceAll('"', "").split(","));
	const first = head.length - keys.split(",").length;

	return rows.map((cells) => [cells[0], ...cells.slice(first)].join(" ")).sort();
}

/** The same from the page's table of groups. */
export async function groups(page) {
	const rows = await table(page, "#groups tbody tr");
	return rows
		.map(([count, , ...values]) => [count.replaceAll(",", ""), ...values].join(" "))
		.sort();
}

/** The self counts of the page and of `opreport -l`, by image and function. */
export async function compareWithReport(page, session) {
	const expected = {};
	const shown = {};
	const report = opreport(session, "-l", "-n", "--merge=all", "--domain-labels=name");
	let total = 0;

	for (const line of report.trimEnd().split("\n")) {
		const [, count, image, name] = line.match(/^(\d+) +\S+ +(\S+) +(.*)$/);

		expected[`${image} ${name}`] = (expected[`${image} ${name}`] ?? 0) + Number(count);
		total += Number(count);
	}
	await press(page, "3");
	while (await page.locator(".more").count()) await page.click(".more");

	const column = (await page.locator("#functions th").allTextContents()).indexOf("Function");

	for (const cells of await table(page)) {
		const [name, image] = cells.slice(column);
		const count = Number(cells[0].replaceAll(",", ""));
		const row = `${image} ${name.endsWith(" no symbols") ? "(no symbols)" : name}`;

		if (count) shown[row] = (shown[row] ?? 0) + count;
	}
	assert.deepEqual(shown, expected);
	assert.equal(await text(page, "#figures strong >> nth=0"), total.toLocaleString("en"));
}
