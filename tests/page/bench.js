// SPDX-License-Identifier: GPL-3.0-or-later
// How long the page takes with 100,000 distinct stacks. Run it in a scratch folder.

import { statSync } from "node:fs";
import { launch, makePage, makeProfile, open } from "./browser.js";

const STACKS = 100000;
const DOMAINS = 8;
const PROGRAMS = 10;
const FUNCTIONS = 5000; // in each program and each kernel
const RUNS = 5;
const LIMIT_MS = 2000;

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

function describeProfile() {
	const lines = ["event TIMER 1000000 ns"];

	for (let id = 0; id < DOMAINS; id++) {
		const stacks = new Set();

		lines.push(`domain ${id} guest${id} pv`, "image kernel kernel");
		for (let i = 0; i < PROGRAMS; i++) lines.push(`image program${i} file path=/program${i}`);
		while (stacks.size < STACKS / DOMAINS) stacks.add(randomStack());
		for (const stack of stacks) lines.push(`${1 + random(50, 8)} ${stack}`);
	}
	return [...lines, "slice 1 11"].join("\n");
}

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
	await page.close();
	return times;
}

makeProfile("large", describeProfile());

const start = performance.now();
const url = makePage("large");
const megabytes = (statSync("large.html").size / 1e6).toFixed(1);

console.log(
	`${STACKS} stacks: ${megabytes} MB, made in ${Math.round(performance.now() - start)} ms`,
);

const browser = await launch();
const runs = [];

for (let i = 0; i < RUNS; i++) runs.push(await measure(browser, url));
await browser.close();
for (const name of Object.keys(runs[0])) {
	const times = runs.map((run) => Math.round(run[name])).sort((a, b) => a - b);
	const median = times[RUNS >> 1];
	const verdict =
		name !== "open" ? "" : `; ${median < LIMIT_MS ? "under" : "OVER"} ${LIMIT_MS} ms`;

	console.log(`${name}: median ${median} ms (${times[0]} to ${times.at(-1)})${verdict}`);
}
