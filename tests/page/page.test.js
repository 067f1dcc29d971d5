// SPDX-License-Identifier: GPL-3.0-or-later
// Drives the page as a user would. tests/cli/page.bats runs it in a scratch folder.

import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import { test } from "node:test";
import { launch, makePage, makeProfile, open, opreport } from "./browser.js";

const SCRIPT = "</script><script>window.ran=1</script>";

const frames = (page, more = "") => page.locator(`.frame${more}`).allTextContents();
const frame = (page, name) => page.locator(".frame").getByText(name, { exact: true }).first();
const text = (page, selector) => page.locator(selector).innerText();
const width = async (page, name) => (await frame(page, name).boundingBox()).width;
// Each of a frame's edges is rounded to a pixel.
const near = (a, b) => assert.ok(Math.abs(a - b) <= 2, `${a} is not ${b}`);

async function press(page, ...keys) {
	for (const key of keys) await page.keyboard.press(key);
}

function table(page, selector = "#functions tbody tr") {
	return page.$$eval(selector, (rows) =>
		rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
	);
}

/** Runs each case on a fresh copy of the page. None may cause an error or a request. */
async function drive(t, browser, url, cases) {
	for (const [name, steps] of Object.entries(cases)) {
		await t.test(name, async () => {
			const { page, faults } = await open(browser, url);

			assert.deepEqual(faults, []);
			await steps(page);
			assert.deepEqual(faults, []);
			await page.close();
		});
	}
}

/** The self counts of the page and of `opreport -l`, by image and function. */
async function compareWithReport(page, session) {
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
	for (const cells of await table(page)) {
		const [name, image] = cells.slice(-2);
		const count = Number(cells[0].replaceAll(",", ""));

		if (count)
			shown[`${image} ${name.endsWith(" no symbols") ? "(no symbols)" : name}`] = count;
	}
	assert.deepEqual(shown, expected);
	assert.equal(await text(page, "#figures strong >> nth=0"), total.toLocaleString("en"));
}

const machineCases = {
	"totals equal opreport -l": (page) => compareWithReport(page, "machine"),

	async "the graph is rooted at domain and application, and coloured by mode"(page) {
		assert.deepEqual(await frames(page, ".domain"), ["dom0", "web01"]);
		assert.equal((await frames(page, ".application"))[0], "server");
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
		for (const [query, matched, names] of [
			["parse", "400 samples, 40.00%", ["parse", "parse"]],
			["^(ksys_)?write$", "150 samples, 15.00%", ["write", "write", "ksys_write"]],
			["image:libc", "150 samples, 15.00%", ["write", "write"]],
			["[libz.so.1]", "20 samples, 2.00%", ["[libz.so.1]"]],
			["Parse(", "0 samples, 0.00%", []],
		]) {
			await page.fill("#search", query);
			assert.equal(await text(page, "#matched"), `Matched: ${matched}`);
			assert.deepEqual(await frames(page, ".match"), names);
		}
	},

	async "a function named like a script tag stays text"(page) {
		await page.fill("#search", "window.ran");
		await page.click(".match");
		assert.equal(await text(page, "#details strong"), SCRIPT);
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

		for (const part of [1 / 6, 3 / 6, 5 / 6]) {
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
		assert.deepEqual((await table(page))[0], ["75", "75.00%", "hot", "a"]);
	},

	async "each event has its own percentages"(page) {
		await page.selectOption("#event", "FAULTS");
		assert.deepEqual(await table(page), [["7", "100.00%", "odd\\x1b\\xff\\u202eé", "a"]]);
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

function makeProfiles() {
	const head = ["event TIMER 1000000 ns", "domain 0 dom0 pv", "image a file path=/a"];
	const make = (session, ...lines) =>
		makeProfile(session, [...head, ...lines, "slice 1 11"].join("\n"));

	makeProfile("machine", readFileSync(new URL("machine.txt", import.meta.url)));
	make("flat", "75 a:hot", "25 a:cold", "event FAULTS 1 events", "7 a:odd%1b%ff%e2%80%ae%c3%a9");
	make("diff", "20 a:main;a:grown", "50 a:main;a:shrunk", "30 a:main;a:gone");
	renameSync("diff/samples/current", "diff/samples/old");
	make("diff", "300 a:main;a:grown", "100 a:main;a:shrunk");
}

const suites = {
	async "made-up"(t, browser) {
		makeProfiles();
		await drive(t, browser, makePage("machine"), machineCases);
		await drive(t, browser, makePage("flat"), flatCases);
		await drive(t, browser, makePage("diff", "{", "session:old", "}", "{}"), diffCases);
	},

	recorded: (t, browser) =>
		drive(t, browser, makePage("session"), {
			"totals equal opreport -l": (page) => compareWithReport(page, "session"),
		}),
};

test(process.argv[2], async (t) => {
	const browser = await launch();

	try {
		await suites[t.name](t, browser);
	} finally {
		await browser.close();
	}
});
