// SPDX-License-Identifier: GPL-3.0-or-later
import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "write"];

export default [
	js.configs.recommended,
	{
		languageOptions: { globals: globals.browser },
		rules: {
			eqeqeq: "error",
			"no-shadow": "error",
			"no-var": "error",
			"prefer-const": "error",
		},
	},
	{
		files: ["pp/**"],
		rules: {
			"no-eval": "error",
			"no-restricted-properties": [
				"error",
				...MARKUP.map((property) => ({ property, message: "Names are only ever text." })),
			],
		},
	},
	{ files: ["tests/**"], languageOptions: { globals: globals.node } },
];
