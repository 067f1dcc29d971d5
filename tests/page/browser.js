// SPDX-License-Identifier: GPL-3.0-or-later
// Makes profiles and their pages in the working folder, and opens them in headless Chromium.

import { execFileSync, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const BUILD = process.env.TOP_BUILDDIR;

function run(program, args, input) {
	return execFileSync(program, args, {
		input,
		encoding: "utf8",
		stdio: "pipe",
		maxBuffer: Infinity,
	});
}

export function makeProfile(session, description) {
	run(`${BUILD}/tests/cli/make-profile`, [resolve(session)], description);
}

export function opreport(session, ...args) {
	return run(`${BUILD}/bin/opreport`, [`--session-dir=${resolve(session)}`, ...args]);
}

export function makePage(session, ...args) {
	opreport(session, "--format=html", "-o", `${session}.html`, ...args);
	return pathToFileURL(`${session}.html`).href;
}

/** Makes the page too, and returns what opreport says while it does. */
export function pageMessages(session) {
	const args = [`--session-dir=${resolve(session)}`, "--format=html", "-o", `${session}.html`];
	return spawnSync(`${BUILD}/bin/opreport`, args, { encoding: "utf8" }).stderr;
}

/** The program that a variable names, or else the usual one. */
export function findProgram(variable, name) {
	return run("sh", ["-c", 'command -v "$0"', process.env[variable] || name]).trim();
}

export function launch() {
	return chromium.launch({
		executablePath: findProgram("CHROMIUM", "chromium-headless-shell"),
		args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
	});
}

/** Waits until the page has drawn its profile, or has said why it cannot. */
export function ready(page) {
	return page.locator("#status:visible", { hasText: "Reading" }).waitFor({ state: "detached" });
}

/** The page, and a list that fills with its errors and with its requests for anything else. */
export async function open(browser, url, options = {}) {
	const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
	const faults = [];

	page.setDefaultTimeout(120e3);
	page.on("pageerror", (error) => faults.push(error.message));
	page.on("console", (message) => faults.push(message.text()));
	page.on(
		"request",
		(request) => request.url() === url.split("#")[0] || faults.push(request.url()),
	);
	await page.goto(url);
	await ready(page);
	return { page, faults };
}
