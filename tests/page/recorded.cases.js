// SPDX-License-Identifier: GPL-3.0-or-later
// The page of a real recording, which the caller has made in "session".

import { makePage } from "./browser.js";
import { compareWithReport, drive } from "./steps.js";

export function run(t, browser) {
	return drive(t, browser, makePage("session"), {
		"totals equal opreport -l": (page) => compareWithReport(page, "session"),
	});
}
