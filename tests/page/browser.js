// SPDX-License-Identifier: GPL-3.0-or-later
// Makes profiles and their pages in the working folder, and opens them in headless Chromium.

import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const BUILD = process.env.TOP_BUILDDIR;

function run(program, args, input) {
	return execFileSync(program, args, { input, encoding: "utf8", stdio: "pipe" });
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

export function launch() {
	return chromium.launch({
		executablePath: run("sh", ["-c", 'command -v "${CHROMIUM:-chromium}"']).trim(),
		args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
	});
}

/** The page, and a list that fills with its errors and with its requests for anything else. */
export async function open(browser, url, options = {}) {
	const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
	const faults = [];

	page.setDefaultTimeout(120e3);
	page.on("pageerror", (error) => faults.push(error.message));
	page.on("console", (message) => faults.push(message.text()));
	page.on("request", (request) => request.url() === url || faults.push(request.url()));
	await page.goto(url);
	return { page, faults };
}
