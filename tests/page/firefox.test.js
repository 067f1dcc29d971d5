// SPDX-License-Identifier: GPL-3.0-or-later
// One investigation in the system's Firefox, which Playwright cannot drive and Puppeteer can.

import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { findProgram, makePage } from "./browser.js";
import { makeStoredProfile } from "./steps.js";

const TIMEOUT_MS = 120e3;

const texts = (page, selector) =>
	page.$$eval(selector, (all) => all.map((each) => each.textContent));
const drawn = (page) => page.waitForSelector("#status[hidden]");

async function click(page, selector, name) {
	const found = await page.$$(selector);
	await found[(await texts(page, selector)).indexOf(name)].click();
}

async function drag(page, from, to) {
	const box = await (await page.$(".chart")).boundingBox();
	const move = (second) =>
		page.mouse.move(
			Math.round(box.x + ((second + 0.5) / 10) * box.width),
			Math.round(box.y + 5),
		);

	await move(from);
	await page.mouse.down();
	await move(to);
	await page.mouse.up();
}

async function investigate(page) {
	const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
	const crumbs = async () => (await texts(page, "#crumbs button")).join();
	const light = await paper();

	assert.deepEqual(await texts(page, ".frame.domain"), ["web01", "Domain-0"]);
	await click(page, ".frame", "web01");
	await click(page, ".frame", "nginx");
	await page.evaluate(() => history.back());
	await page.waitForSelector("#crumbs span:nth-child(2):last-child");
	assert.equal(await crumbs(), "all,web01");

	await drag(page, 6, 7);
	assert.equal((await texts(page, "#figures strong"))[0], "790");
	await page.keyboard.down("Shift");
	await drag(page, 1, 2);
	await page.keyboard.up("Shift");
	await page.keyboard.press("t");
	await page.type("#search", "parse");
	await page.reload();
	await drawn(page);
	assert.notEqual(await paper(), light);
	assert.equal(await crumbs(), "all,web01");
	assert.deepEqual(await texts(page, "#matched"), ["Matched: 65.22% → 3.80% (−61.42 points)"]);

	await page.keyboard.press("n");
	assert.deepEqual(await texts(page, ".cursor.match"), ["parse"]);
	await page.click("#copy");
	await page.click("#show-callers");
	assert.deepEqual(await texts(page, "#callers-table .named .link"), ["main"]);
	await page.keyboard.press("Escape");
	await page.focus("#search");
	await page.keyboard.down("Control");
	await page.keyboard.press("v");
	await page.keyboard.up("Control");
	assert.equal(await page.$eval("#search", (input) => input.value), "parse");

	await click(page, "#views button", "Functions");
	assert.ok((await (await page.$("#functions .named")).boundingBox()).width >= 200);
	await page.select("#event", "XEN_WAIT");
	await click(page, "#views button", "Groups");
	assert.deepEqual(await texts(page, "#waits .named [title]"), ["web01", "Domain-0"]);
}

test("Firefox", async () => {
	makeStoredProfile("host");

	const firefox = await puppeteer.launch({
		browser: "firefox",
		executablePath: findProgram("FIREFOX", "firefox-esr"),
		defaultViewport: { width: 1024, height: 768 },
		// Its folders go in the scratch one.
		env: { ...process.env, HOME: process.cwd() },
		timeout: TIMEOUT_MS,
	});

	try {
		const page = await firefox.newPage();
		const faults = [];

		page.setDefaultTimeout(TIMEOUT_MS);
		page.on("pageerror", (error) => faults.push(error.message));
		page.on("console", (message) => faults.push(message.text()));
		await page.goto(makePage("host"));
		await drawn(page);
		await investigate(page);
		assert.deepEqual(faults, []);
	} finally {
		await firefox.close();
	}
});
