// SPDX-License-Identifier: GPL-3.0-or-later
// bench.js [PROFILE...]: how large and how fast the page is. Run it in a scratch folder.

import { rmSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { launch, makeProfile, open, pageMessages } from "./browser.js";
import { drag } from "./steps.js";

const DOMAINS = 8;
const PROGRAMS = 10;
const FUNCTIONS = 5000; // in each program and each kernel
const STACKS_IN_SLICE = 100000;
const RUNS = 5;

let seed = 1;

/** From 0 to limit - 1. The higher the skew, the likelier small numbers are. */
function random(limit, skew = 1) {
	seed = (seed * 48271) % 2147483647;
	return Math.floor(limit * (seed / 2147483647) ** skew);
}

/** 10 to 40 frames, in a call graph where each function has eight callees of unequal weight. */
function randomStack() {
	const program = `program${random(PROGRAMS, 2)}`;
	const inKernel = random(3) ? 0 : random(9);
	const frames = [];
	let at = 0;

	for (let depth = 10 + random(31); depth > 0; depth--) {
		frames.push(`${depth > inKernel ? program : "kernel"}:some_module::function_${at}`);
		at = (at * 31 + 1 + random(8, 6)) % FUNCTIONS;
	}
	return `${frames.join(";")} app=${program}`;
}

/** After its shared frames, those of a stack hardly ever repeat, so compression cannot help. */
function unsharedStack(shared, depth) {
	const frame = (_, i) =>
		i < shared ? `kernel:outer_${i}` : `program${random(PROGRAMS)}:function_${random(5000)}`;
	return Array.from({ length: depth }, frame).join(";");
}

/** Adds a slice of ten seconds. The lines of each distinct stack come from `describe`. */
function addSlice(session, index, count, makeStack, describe) {
	const lines = ["setup threads=1", "event TIMER 1000000 ns"];

	for (let id = 0; id < DOMAINS; id++) {
		const stacks = new Set();

		lines.push(`domain ${id} guest${id} pv`, "image kernel kernel");
		for (let i = 0; i < PROGRAMS; i++) lines.push(`image program${i} file path=/program${i}`);
		while (stacks.size < count / DOMAINS) stacks.add(makeStack());
		for (const stack of stacks) lines.push(describe(stack));
	}
	makeProfile(session, [...lines, `slice ${1 + 10 * index} ${11 + 10 * index}`].join("\n"));
}

function addUsualSlices(session, count) {
	for (let i = 0; i < count; i++)
		addSlice(
			session,
			i,
			STACKS_IN_SLICE,
			randomStack,
			(stack) => `${1 + random(50, 8)} ${stack}`,
		);
}

/** One of many pids, and samples in five seconds. */
function withTask(index, stack) {
	const pid = 1 + random(4000);
	const line = (second) => `${1 + random(9)} ${stack} tgid=${pid} second=${second + 10 * index}`;

	return [1, 3, 5, 7, 9].map(line).join("\n");
}

const profiles = {
	"100000-stacks": (session) => addUsualSlices(session, 1),
	"3-million-stacks": (session) => addUsualSlices(session, 30),
	// These two stay just within what a page holds unfolded.
	widest(session) {
		for (let i = 0; i < 8; i++)
			addSlice(
				session,
				i,
				18720,
				() => unsharedStack(13, 26),
				(stack) => withTask(i, stack),
			);
	},
	deepest(session) {
		for (let i = 0; i < 2; i++)
			addSlice(
				session,
				i,
				1992,
				() => unsharedStack(500, 1000),
				(stack) => `1 ${stack}`,
			);
	},
};

/** From the start of an action until the browser has painted its result. */
async function timed(page, action) {
	const start = await page.evaluate(() => performance.now());

	await action();
	return (await painted(page)) - start;
}

function painted(page) {
	return page.evaluate(
		() =>
			new Promise((resolve) => {
				requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
			}),
	);
}

async function measure(browser, url) {
	const { page, faults } = await open(browser, url);
	const times = { open: await painted(page) };

	if (faults.length || !(await page.locator(".frame").count()))
		throw new Error(`the page drew no graph: ${faults}`);
	times.search = await timed(page, () => page.fill("#search", "function_12"));
	await page.keyboard.press("Escape");
	times["bottom-up"] = await timed(page, () => page.keyboard.press("2"));
	times.functions = await timed(page, () => page.keyboard.press("3"));
	times.callers = await timed(page, () => page.keyboard.press("c"));
	await page.keyboard.press("1");
	times.range = await timed(page, () => drag(page, 0, 6, 10));
	await page.close();
	return times;
}

const browser = await launch();

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(profiles)) {
	seed = 1;
	profiles[name](name);

	const start = performance.now();
	const isFolded = pageMessages(name).includes("folded");
	const seconds = ((performance.now() - start) / 1000).toFixed(1);
	const runs = [];

	rmSync(name, { recursive: true });
	console.log(
		`${name}: ${(statSync(`${name}.html`).size / 1e6).toFixed(1)} MB, ${isFolded ? "folded, " : ""}made in ${seconds} s`,
	);
	for (let i = 0; i < RUNS; i++)
		runs.push(await measure(browser, pathToFileURL(`${name}.html`).href));
	for (const action of Object.keys(runs[0])) {
		const times = runs.map((run) => Math.round(run[action])).sort((a, b) => a - b);

		console.log(`  ${action}: median ${times[RUNS >> 1]} ms (${times[0]} to ${times.at(-1)})`);
	}
}
await browser.close();
