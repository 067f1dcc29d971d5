// SPDX-License-Identifier: GPL-3.0-or-later
// A profile with more distinct samples than a page holds, and a page that was cut short.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { makePage, makeProfile, pageMessages } from "./browser.js";
import { drive, frame, frames, groups, lines, makeStoredProfile, press, text } from "./steps.js";

const SIDE = 60; // its cube exceeds the 150,000 rows of a page

/** Each of the stacks main;outer;middle;inner;leaf has one sample, and a pid of its own. */
function describeProfile() {
	const script = [
		"setup threads=1",
		"event TIMER 1000000 ns",
		"domain 0 dom0 pv",
		"image a file path=/a",
	];

	for (let i = 0; i < SIDE ** 3; i++) {
		const [outer, middle, inner] = [i / SIDE ** 2, (i / SIDE) % SIDE, i % SIDE].map(Math.floor);
		const stack = `a:main;a:outer${outer};a:middle${middle};a:inner${inner};a:leaf${i % 2}`;

		script.push(`1 ${stack} app=a tgid=${100 + i} second=${1000 + (i % 4)}`);
	}
	return [
		...script,
		"image lib file path=/lib.so",
		...Array.from({ length: 2399 }, (_, i) => `1 a:main;lib:rare${i} app=a tgid=1 second=1005`),
		"1 a:main;lib@16 app=a tgid=1 second=1005",
		"21600 a:main;a:hot app=a tgid=1 second=1005",
		"event FAULTS 1 events",
		"1 a:main;a:outer0;a:middle0;a:inner0;a:fault app=a tgid=100",
		"slice 1000 1010",
	].join("\n");
}

export async function run(t, browser) {
	makeProfile("large", describeProfile());
	assert.match(
		pageMessages("large"),
		/^warning: the profile is too large for a page, so .* less than 0.0005 % .* folded .* totals kept/m,
	);
	await drive(t, browser, pathToFileURL("large.html").href, {
		async "the page says what it folded, and keeps the totals of all that it shows"(page) {
			assert.match(await text(page, "#folded"), /too large for a page.* 0.0005 %/);
			assert.match(await text(page, "#figures"), /^240,000\s+samples.*91.00%\s+folded/s);
			await press(page, "3");
			assert.deepEqual((await lines(page, "#functions")).slice(0, 3).sort(), [
				"108,000 45.00% 108,000 45.00% leaf0 a dom0 callers",
				"108,000 45.00% 108,000 45.00% leaf1 a dom0 callers",
				"21,600 9.00% 21,600 9.00% hot a dom0 callers",
			]);
			for (const name of ["outer7", "middle7"]) {
				await page.fill("#search", name);
				assert.equal(await text(page, "#matched"), "Matched: 3,600 samples, 1.50%");
			}
		},

		async "rare functions keep their image"(page) {
			await page.fill("#search", "image:lib.so");
			assert.equal(await text(page, "#matched"), "Matched: 2,400 samples, 1.00%");
			await press(page, "Enter");
			assert.deepEqual(await frames(page, ".match"), ["[rare functions]"]);
		},

		async "rare unnamed code stays unnamed"(page) {
			await page.fill("#search", "no symbols");
			assert.match(await text(page, "#matched"), /^Matched: 1 sample\b/);
		},

		async "rare pids are one group, and times are kept"(page) {
			await page.goto(`${page.url()}#view=groups&by=pid&time=1003-1006`);
			await page.locator("#groups td").first().waitFor();
			assert.deepEqual(await groups(page), ["24000 1", "54000 [folded]"]);
		},

		async "what matters to a small event is not folded for a large one's sake"(page) {
			await page.selectOption("#event", "FAULTS");
			assert.ok(await frame(page, "inner0").isVisible());
			assert.doesNotMatch(await text(page, "#figures"), /folded/);
		},
	});

	makeStoredProfile("machine");
	assert.doesNotMatch(pageMessages("machine"), /folded/);
	await drive(t, browser, makePage("machine"), {
		async "a small profile is not folded"(page) {
			assert.ok(!(await page.isVisible("#folded")));
		},
	});

	const whole = readFileSync("machine.html", "utf8");

	writeFileSync("damaged.html", whole.replace(/(id="data".*\n.{200}).{40}/, "$1"));
	await drive(t, browser, pathToFileURL("damaged.html").href, {
		async "a damaged page says so, and is not blank"(page) {
			assert.match(await text(page, "#status"), /cannot show its profile .* the whole file/);
		},
	});
}
