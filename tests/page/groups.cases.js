// SPDX-License-Identifier: GPL-3.0-or-later
// Grouping by keys, guests, and the events that are measured in seconds.

import assert from "node:assert/strict";
import { makePage } from "./browser.js";
import {
	crumbs,
	drive,
	frame,
	frames,
	groups,
	lines,
	makeSmallProfile,
	makeStoredProfile,
	near,
	press,
	reportBy,
	table,
	text,
	width,
} from "./steps.js";

async function groupBy(page, keys) {
	while (await page.locator("#keys .chip").count()) await page.click("#keys .chip >> nth=0");
	for (const key of keys.split(",")) await page.selectOption("#keys select", key);
}

const hostCases = {
	async "each key gives the rows of opreport --by"(page) {
		await press(page, "g");
		for (const keys of [
			"domain",
			"domain,process,pid",
			"domain,thread,tid",
			"cgroup,domain",
			"cpu,mode",
			"domain,image,function",
		]) {
			await groupBy(page, keys);
			assert.deepEqual(await groups(page), reportBy("host", keys));
		}
	},

	async "only keys that the event has are offered"(page) {
		const offered = () => page.locator("#keys option").allTextContents();

		assert.equal(
			(await offered()).join(),
			"add…,pid,thread,tid,cpu,cgroup,mode,image,function",
		);
		await page.selectOption("#event", "XEN_WAIT");
		assert.equal((await offered()).join(), "add…,image,function,behind,pcpu");
	},

	async "the keys are the graph's first rows, and a guest's values say whose they are"(page) {
		await groupBy(page, "pid");
		assert.deepEqual((await frames(page, ".group")).slice(0, 3), [
			"5 (web01)",
			"7 (web01)",
			"5",
		]);
		await page.getByRole("button", { name: "Domain-0" }).click();
		assert.deepEqual(await crumbs(page), ["all", "Domain-0"]);
	},

	async "a group leads to its flames, and a search narrows the groups"(page) {
		await groupBy(page, "domain,cgroup");
		await press(page, "g");
		await page.fill("#search", "parse");
		assert.deepEqual(await groups(page), ["180 web01 /web"]);
		await page.locator("#groups").getByRole("button", { name: "/web" }).click();
		assert.deepEqual(await crumbs(page), ["all", "web01", "/web"]);
		assert.ok(await page.isVisible("#flame"));
	},

	async "guests go by their names and programs, and the table has their domain"(page) {
		assert.deepEqual(await frames(page, ".domain"), ["web01", "Domain-0"]);
		assert.deepEqual((await frames(page, ".group")).slice(0, 2), ["miner", "nginx"]);
		await press(page, "3");

		const mains = (await table(page)).filter((cells) => cells[4] === "main");
		assert.deepEqual(
			mains.map((cells) => cells.slice(5, 7).join()),
			["miner,web01", "nginx,web01", "tapdisk,Domain-0"],
		);
	},

	async "waiting is in seconds, with a table of who waits behind whom"(page) {
		await page.selectOption("#event", "XEN_WAIT");
		assert.equal(await text(page, "#figures strong >> nth=0"), "2.000 s");
		near(await width(page, "behind Domain-0"), 0.75 * (await width(page, "all")));
		assert.deepEqual(await lines(page, "#waits"), [
			"1.500 s 75.00% web01 Domain-0",
			"0.500 s 25.00% Domain-0 web01",
		]);
		assert.ok(await page.isVisible("#waits"));
	},

	async "exits are in seconds or counted, and one without a duration is never 0 s"(page) {
		await page.selectOption("#event", { label: "XEN_EXITS (seconds)" });
		assert.deepEqual(await frames(page, ".xen"), ["CPUID", "hypercall event_channel_op"]);
		await frame(page, "hash").hover();
		assert.match(await text(page, "#details"), /0.300 s, 75.00% · count 60,000 · self 0.300 s/);
		assert.equal(await text(page, ".lane:has-text('Domain-0') .number"), "not timed");
		assert.match(await text(page, "#figures"), /1,500\s+untimed/);
		await page.selectOption("#event", { label: "XEN_EXITS (count)" });
		await groupBy(page, "domain,reason,function");
		await press(page, "g");
		assert.deepEqual(
			await groups(page),
			reportBy("host", "domain,reason,function", "event:XEN_EXITS"),
		);
	},
};

export async function run(t, browser) {
	makeStoredProfile("host");
	await drive(t, browser, makePage("host"), hostCases);

	makeSmallProfile("waits", [
		"5 a:main app=a",
		"event WAIT 1 ns measure=waiting",
		"1 a:main;a:lock app=a label=state=blocked weight=4000000000",
		"900 a:main;a:work app=a label=state=runnable weight=1000000000",
	]);
	await drive(t, browser, makePage("waits"), {
		async "a thread's waits are ranked by their time, and split by state"(page) {
			await page.selectOption("#event", "WAIT");
			assert.deepEqual(await frames(page, ".group"), ["a", "blocked", "runnable"]);
			await press(page, "3");
			assert.match(
				(await lines(page, "#functions"))[0],
				/^4.000 s 80.00% 4.000 s 80.00% lock/,
			);
		},
	});
}
