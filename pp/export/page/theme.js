// SPDX-License-Identifier: GPL-3.0-or-later
// Light or dark: as the system is, until the reader chooses.

const THEME_KEY = "domprof-theme";

/** A browser may refuse its storage to a page, and then the choice lasts until a reload. */
function storage() {
	try {
		return localStorage;
	} catch {
		return undefined;
	}
}

export function recallTheme() {
	const theme = storage()?.getItem(THEME_KEY);
	if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme() {
	const { dataset } = document.documentElement;
	const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

	dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
	storage()?.setItem(THEME_KEY, dataset.theme);
}
