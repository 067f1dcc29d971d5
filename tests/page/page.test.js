// SPDX-License-Identifier: GPL-3.0-or-later
// page.test.js NAME: drives the page as a user would, through the cases of NAME.cases.js.
// tests/cli/page.bats runs it in a scratch folder.

import { test } from "node:test";
import { launch } from "./browser.js";

const { run } = await import(`./${process.argv[2]}.cases.js`);

test(process.argv[2], async (t) => {
	const browser = await launch();

	try {
		await run(t, browser);
	} finally {
		await browser.close();
	}
});
