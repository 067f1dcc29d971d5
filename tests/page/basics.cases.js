// SPDX-License-Identifier: GPL-3.0-or-later
// The graph, the table, the lanes and the keys, on small profiles.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { makePage } from "./browser.js";
import {
	compareWithReport,
	drive,
	frame,
	frames,
	makeSmallProfile,
	makeStoredProfile,
	near,
	press,
	table,
	text,
	width,
} from "./steps.js";

const SCRIPT = "</script><script>window.ran=1</script>";

const machineCases = {
	"totals equal opreport -l": (page) => compareWithReport(page, "machine"),

	async "the graph is rooted at domain and application, and coloured by mode"(page) {
		assert.deepEqual(await frames(page, ".domain"), ["dom0", "web01"]);
		assert.equal((await frames(page, ".group"))[0], "server");
		assert.deepEqual(await frames(page, ".xen"), ["vmx_vmexit_handler", "do_event_channel_op"]);
		assert.deepEqual((await frames(page, ".mark")).sort(), ["[estimated]", "[truncated]"]);
		near(await width(page, "dom0"), 0.58 * (await width(page, "all")));

		const colours = await page.$$eval("#legend i", (keys) =>
			keys.map((key) => getComputedStyle(key).backgroundColor),
		);
		assert.equal(new Set(colours).size, 3);
		assert.match(await text(page, "#legend"), /Xen 10.00%\s+Kernel 30.00%\s+User 60.00%/);
	},

	async "a click zooms, and the other views follow"(page) {
		await frame(page, "serve").click();
		near(await width(page, "serve"), await width(page, "all"));
		near(await width(page, "parse"), (400 / 520) * (await width(page, "all")));
		assert.ok(!(await frames(page)).includes("web01"));
		await page.getByRole("button", { name: "Functions" }).click();
		assert.ok(!(await text(page, "#functions")).includes("tcp_rcv"));
		await page.click("#crumbs button >> nth=0");
		assert.ok((await text(page, "#functions")).includes("tcp_rcv"));
	},

	async "a search counts each matching sample once"(page) {
		for (const [mode, query, matched, names] of [
			["Text", "parse", "400 samples, 40.00%", ["parse", "parse"]],
			["Regex", "^(ksys_)?write$", "150 samples, 15.00%", ["write", "write", "ksys_write"]],
			["Text", "image:libc", "150 samples, 15.00%", ["write", "write"]],
			["Text", "[libz.so.1]", "20 samples, 2.00%", ["[libz.so.1]"]],
			["Text", "Parse(", "0 samples, 0.00%", []],
		]) {
			await page.selectOption("#mode", { label: mode });
			await page.fill("#search", query);
			assert.equal(await text(page, "#matched"), `Matched: ${matched}`);
			assert.deepEqual(await frames(page, ".match"), names);
		}
	},

	async "a function named like a script tag stays text"(page) {
		await page.fill("#search", "window.ran");
		await page.click(".match");
		assert.equal(await text(page, "#frame-name"), SCRIPT);
		assert.equal(await text(page, "#crumbs button >> nth=-1"), SCRIPT);
		await press(page, "3");
		assert.equal((await table(page))[0][4], SCRIPT);
		assert.deepEqual(await page.evaluate(() => [window.ran, document.scripts.length]), [
			undefined,
			2,
		]);
	},

	async "bottom-up begins with self counts and leads to callers"(page) {
		await press(page, "2");
		near(await width(page, "parse"), 0.4 * (await width(page, "all")));
		await frame(page, "ksys_write").click();
		assert.equal((await frames(page)).join(), "all,ksys_write,write,serve,main,server,dom0");
	},

	async "the table sorts, and counts recursion once"(page) {
		const first = async () => (await table(page))[0].slice(0, 5).join(" ");

		await press(page, "3");
		assert.equal(await first(), "400 40.00% 400 40.00% parse");
		await page.getByRole("button", { name: "Function", exact: true }).click();
		assert.equal(await first(), `10 1.00% 10 1.00% ${SCRIPT}`);
		await press(page, "Enter");
		assert.equal(await first(), "30 3.00% 150 15.00% write");
		await page.getByRole("button", { name: "write", exact: true }).click();
		assert.deepEqual(await frames(page, ".match"), ["write", "write"]);
	},

	async "the timeline has a lane for each domain"(page) {
		const chart = page.locator(".lane", { hasText: "web01" }).locator(".chart");
		const box = await chart.boundingBox();
		const titles = [];

		for (const part of [5.5 / 30, 15.5 / 30, 25.5 / 30]) {
			await page.mouse.move(box.x + part * box.width, box.y + 5);
			titles.push((await chart.getAttribute("title")).split("\n")[1]);
		}
		assert.deepEqual(titles, ["no samples", "280 samples", "140 samples"]);
	},

	async "lost and unnamed samples are in plain sight"(page) {
		const figures = await page.locator("#figures .alarm").allTextContents();

		assert.deepEqual(figures, ["25 (2.44%) lost", "16.00% unnamed"]);
		await page.click("#figures .alarm >> nth=0");

		const rows = (await table(page, "#accounting tr")).map((cells) => cells.join(" "));
		assert.ok(
			rows.some((row) => row.startsWith("dom0 perf 605 580 25 0")),
			rows.join("\n"),
		);
		assert.ok(rows.some((row) => row.startsWith("20 2.00% /opt/libz.so.1")));
	},

	async "the keyboard does it all"(page) {
		await press(page, "ArrowDown", "ArrowRight");
		assert.match(await text(page, "#details"), /^web01.*420 samples, 42.00%/s);
		await press(page, "ArrowLeft", "ArrowDown", "Enter");
		assert.equal(await text(page, "#crumbs button >> nth=-1"), "server");
		await press(page, "Backspace", "/", "t", "c", "p", "Enter");
		assert.equal(await text(page, "#matched"), "Matched: 0 samples, 0.00% (0.00% of the zoom)");
		await press(page, "Escape", "Escape");
		assert.deepEqual(await frames(page, ".domain"), ["dom0", "web01"]);
		await press(page, "?");
		assert.ok(await page.isVisible("#help"));
	},

	async "it is light or dark as the system is, until switched"(page) {
		const isDark = () =>
			page.evaluate(
				() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128,
			);

		assert.equal(await isDark(), false);
		await page.emulateMedia({ colorScheme: "dark" });
		assert.equal(await isDark(), true);
		await press(page, "t");
		assert.equal(await isDark(), false);
	},
};

const flatCases = {
	async "without stacks the table is shown at once"(page) {
		assert.ok(await page.isVisible("#no-stacks"));
		assert.deepEqual((await table(page))[0], ["75", "75.00%", "hot", "a", "dom0"]);
	},

	async "each event has its own percentages"(page) {
		await page.selectOption("#event", "FAULTS");
		assert.deepEqual(await table(page), [
			["7", "100.00%", "odd\\x1b\\xff\\u202eé", "a", "dom0"],
		]);
	},
};

const diffCases = {
	async "a diff shows what grew and what shrank, and what is gone"(page) {
		assert.deepEqual(await frames(page, ".shrank"), ["shrunk", "gone"]);
		await frame(page, "grown").hover();
		assert.match(await text(page, "#details"), /20.00% → 75.00% \(\+55.00 points\)/);
		await press(page, "3");
		assert.deepEqual((await table(page)).at(-1).slice(0, 3), ["−30.00", "30.00%", "0.00%"]);
	},
};

export async function run(t, browser) {
	makeStoredProfile("machine");
	makeSmallProfile("flat", [
		"75 a:hot",
		"25 a:cold",
		"event FAULTS 1 events",
		"7 a:odd%1b%ff%e2%80%ae%c3%a9",
	]);
	makeSmallProfile("diff", ["20 a:main;a:grown", "50 a:main;a:shrunk", "30 a:main;a:gone"]);
	renameSync("diff/samples/current", "diff/samples/old");
	makeSmallProfile("diff", ["300 a:main;a:grown", "100 a:main;a:shrunk"]);
	await drive(t, browser, makePage("machine"), machineCases);
	await drive(t, browser, makePage("flat"), flatCases);
	await drive(t, browser, makePage("diff", "{", "session:old", "}", "{}"), diffCases);
}
