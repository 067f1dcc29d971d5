// SPDX-License-Identifier: GPL-3.0-or-later
// Ranges of time, and the state in the address.

import assert from "node:assert/strict";
import { cpSync, renameSync } from "node:fs";
import { makePage, makeProfile, open } from "./browser.js";
import {
	crumbs,
	drag,
	drive,
	frame,
	frames,
	groups,
	lines,
	makeStoredProfile,
	press,
	reload,
	reportBy,
	tab,
	text,
	travel,
} from "./steps.js";

const START = 1900000000;
const total = (page) => text(page, "#figures strong >> nth=0");
const chips = (page) => page.locator("#ranges .chip").allTextContents();

/** All that the reader sees of the state. */
async function shown(page) {
	return {
		view: await text(page, '#views [aria-pressed="true"]'),
		event: await page.inputValue("#event"),
		search: [await page.inputValue("#search"), await page.inputValue("#mode")],
		keys: await page.locator("#keys .chip").allTextContents(),
		chips: await chips(page),
		crumbs: await crumbs(page),
		frames: await frames(page),
		matched: await text(page, "#matched"),
	};
}

const rangeCases = {
	async "a drag narrows every view to its seconds"(page) {
		await drag(page, 2, 1, 10);
		assert.deepEqual(await chips(page), ["17:46:41 to 17:46:43 (2 s)"]);
		// A tenth of web01's 100 unsampled milliseconds falls in each second.
		assert.equal(await total(page), "230");
		assert.match(await text(page, ".lane:has-text('web01') .number"), /^170 samples, 73.91%/);
		assert.ok(!(await frames(page)).includes("miner"));
		await press(page, "2");
		assert.deepEqual((await frames(page)).slice(1, 4), ["parse", "serve", "[unsampled]"]);
		await press(page, "3");
		assert.match((await lines(page, "#functions"))[0], /^150 65.22% 150 65.22% parse/);
		await tab(page, "Callers");
		assert.match(await text(page, "#subject"), /^parse.*Total 150 samples/s);
		await press(page, "4");
		assert.match(await text(page, "#accounting"), /20\s+8.70%\s+unsampled/);
	},

	async "each second has the samples that opreport gives it"(page) {
		await press(page, "g");
		for (const second of [1, 2, 3, 6, 7]) {
			const time = `time:@${START + second}..@${START + second + 1}`;
			const sampled = (rows) => rows.filter((row) => !row.includes("[unsampled]"));

			await drag(page, second, second, 10);
			assert.deepEqual(
				sampled(await groups(page)),
				sampled(reportBy("host", "domain,process", time, "process:*")),
			);
		}
	},

	async "a second range compares the earlier with the later"(page) {
		await drag(page, 6, 7, 10);
		await page.getByRole("button", { name: "Compare with" }).click();
		await drag(page, 1, 2, 10);
		assert.deepEqual(await chips(page), [
			"Before: 17:46:41 to 17:46:43 (2 s)",
			"After: 17:46:46 to 17:46:48 (2 s)",
		]);
		assert.ok((await frames(page, ".grew")).includes("hash"));
		assert.ok((await frames(page, ".shrank")).includes("parse"));
		await frame(page, "parse").hover();
		assert.match(await text(page, "#details"), /65.22% → 3.80% .* 150 → 30 samples/);
		await page.click("#ranges .chip >> nth=0");
		assert.equal(await total(page), "790");
		await page.keyboard.down("Shift");
		await drag(page, 3, 3, 10);
		await page.keyboard.up("Shift");
		assert.equal((await chips(page)).length, 2);
		await press(page, "Escape");
		assert.equal(await total(page), "1,100");
	},

	async "the keyboard chooses a range too"(page) {
		await page.focus("#lanes");
		await press(page, "ArrowRight", "ArrowRight", "Shift+ArrowRight");
		assert.deepEqual(await chips(page), ["17:46:41 to 17:46:43 (2 s)"]);
		assert.equal(await total(page), "230");
	},

	async "a range without samples says so"(page) {
		await page.selectOption("#event", "XEN_WAIT");
		await drag(page, 8, 9, 10);
		assert.match(await text(page, "#no-samples"), /no samples in the chosen time/);
		for (const key of "23cg41") await press(page, key);
		assert.doesNotMatch(await text(page, "body"), /NaN|undefined|Infinity/);
		await page.selectOption("#event", "XEN_EXITS");
		await drag(page, 1, 1, 10);
		assert.match(await text(page, "#no-samples"), /durations .* not known/);
	},
};

const addressCases = {
	async "a reload and a link keep the view, zoom, search, ranges, keys and event"(page) {
		await page.selectOption("#event", "XEN_EXITS.count");
		await page.selectOption("#keys select", "reason");
		await drag(page, 3, 7, 10);
		await frame(page, "web01").click();
		await press(page, "2");
		await frame(page, "CPUID").click();
		await page.selectOption("#mode", "regex");
		await page.fill("#search", "^ha.h$|&#=");

		const before = await shown(page);
		const linked = await open(page.context().browser(), page.url(), { timezoneId: "UTC" });

		assert.deepEqual(before.crumbs, ["all", "web01", "CPUID"]);
		assert.match(before.matched, /60,000 samples/);
		assert.match(page.url(), /^file:/);
		assert.deepEqual(await shown(linked.page), before);
		await linked.page.close();
		await reload(page);
		assert.deepEqual(await shown(page), before);
	},

	async "Back undoes a zoom, a range, and a search as a whole"(page) {
		await frame(page, "web01").click();
		await frame(page, "miner").click();
		await drag(page, 6, 6, 10);
		await press(page, "/", "h", "a", "s");
		await travel(page, -1);
		assert.equal(await page.inputValue("#search"), "");
		await travel(page, -1);
		assert.deepEqual(await chips(page), []);
		await travel(page, -1);
		assert.deepEqual(await crumbs(page), ["all", "web01"]);
		await travel(page, 1);
		assert.deepEqual(await crumbs(page), ["all", "web01", "miner"]);
	},

	async "a search that follows a zoom is a step of its own"(page) {
		await page.fill("#search", "parse");
		await frame(page, "web01").click();
		await page.fill("#search", "hash");
		await travel(page, -1);
		assert.deepEqual(
			[await page.inputValue("#search"), await crumbs(page)],
			["parse", ["all", "web01"]],
		);
	},

	async "the theme is remembered"(page) {
		const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
		const light = await paper();

		await press(page, "t");
		await reload(page);
		assert.notEqual(await paper(), light);
	},

	async "an address that makes no sense shows the whole profile"(page) {
		const whole = await frames(page);

		await page.goto(`${page.url()}#view=x&event=x&time=9-1&versus=x&zoom=x.y&up=%&of=x&mode=x`);
		await reload(page);
		assert.deepEqual(await frames(page), whole);
	},
};

/** A guest whose hardware samples have no address ran one program, and then another. */
const ESTIMATES = `setup threads=1
event CYCLES 100000 cycles
source xenoprof
domain 2 web01 hvm
image user guest-user
300 user flags=2 second=1001
100 user flags=2 second=1007
event TIMER 1000000 ns guide=1
source xen-timer
image early file path=/early
image late file path=/late
30 early:run app=early second=1001
10 late:run app=late second=1007
slice 1000 1010`;

const QUIET = `event TIMER 1000000 ns
domain 0 dom0 pv
image a file path=/a
image b file path=/b
1 a:run app=a
slice 1000 1010
1 b:run app=b
slice 1010 1050
1 a:run app=a
slice 1050 1060`;

/** Five seconds of samples from each of some times. */
function makeBursts(session, ...starts) {
	const head = ["event TIMER 1000000 ns", "domain 0 dom0 pv", "image a file path=/a"];
	const slices = starts.flatMap((start) => [
		`10 a:first second=${start}`,
		`30 a:last second=${start + 4}`,
		`slice ${start} ${start + 5}`,
	]);

	makeProfile(session, [...head, ...slices].join("\n"));
}

export async function run(t, browser) {
	const driveInUtc = (url, cases) => drive(t, browser, url, cases, { timezoneId: "UTC" });

	makeStoredProfile("host");
	await driveInUtc(makePage("host"), { ...rangeCases, ...addressCases });

	makeProfile("estimates", ESTIMATES);
	await driveInUtc(makePage("estimates"), {
		async "an estimate has the times of the samples that guided it"(page) {
			await press(page, "g");
			await drag(page, 5, 9, 10);
			assert.deepEqual(await groups(page), ["100 web01 late"]);
		},
	});

	makeBursts("apart", START);
	renameSync("apart/samples/current", "apart/samples/old");
	makeBursts("apart", START + 7 * 86400);
	await driveInUtc(makePage("apart", "{", "session:old", "}", "{}"), {
		async "two recordings a week apart keep their seconds, and a range narrows its own side"(
			page,
		) {
			await drag(page, 0, 0, 11);
			assert.match(await text(page, "#figures"), /^10\s+samples before.*\b40\s+samples/s);
		},
	});

	makeProfile("quiet", QUIET);
	await driveInUtc(makePage("quiet", "process:a"), {
		async "a time in which the selection is quiet keeps its length"(page) {
			await drag(page, 10, 49, 60);
			assert.match((await chips(page))[0], /\(40 s\)/);
		},
	});

	makeBursts("long", ...Array.from({ length: 900 }, (_, i) => START + 5 * i));
	await driveInUtc(makePage("long"), {
		async "more than an hour has longer steps, and says so"(page) {
			assert.match(await text(page, ".axis"), /40 samples in a step of 5.0 s/);
			assert.equal(await total(page), "36,000");
		},
	});

	cpSync(new URL("../cli/data/format-1", import.meta.url), "old", { recursive: true });
	await driveInUtc(makePage("old"), {
		async "a profile without seconds goes by its slices"(page) {
			const whole = await total(page);

			assert.match(await text(page, ".axis"), /in a step of 10.0 s/);
			await drag(page, 0, 999, 1000);
			assert.equal((await chips(page)).length, 1);
			assert.equal(await total(page), whole);
		},
	});
}
