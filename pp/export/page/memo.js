// SPDX-License-Identifier: GPL-3.0-or-later

/**
 * Makes a function that does its work again only when its arguments differ from the last ones.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} work
 * @returns {(...given: Arguments) => Result}
 */
export function memo(work) {
	/** @type {{ given: Arguments, result: Result } | undefined} */
	let last;

	return (...given) => {
		if (!last || last.given.some((each, i) => each !== given[i]))
			last = { given, result: work(...given) };
		return last.result;
	};
}
