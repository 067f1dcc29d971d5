// SPDX-License-Identifier: GPL-3.0-or-later
// What a state means: its samples, its zoom and its search. Only what has changed is made again.

import { parseSpan, tokenOf } from "./address.js";
import { busiestFunction } from "./callers.js";
import { chooseKeys } from "./groups.js";
import { memo } from "./memo.js";
import { Model } from "./model.js";
import { Search } from "./search.js";
import { Branch } from "./tree.js";

/** @import { State } from "./address.js" */
/** @import { Metric, Source } from "./source.js" */

/** @typedef {ReturnType<ReturnType<typeof sceneMaker>>} Scene */

const VIEWS = ["flame", "bottom-up", "functions", "callers", "groups", "accounting"];

/** @param {string[]} texts */
function spansOf(...texts) {
	return texts.flatMap((text) => parseSpan(text) ?? []);
}

/**
 * An address may hold anything. What does not fit this profile gives way to the default.
 * @param {Source} source
 */
export function sceneMaker(source) {
	const offeredOf = memo((/** @type {Metric} */ metric) => source.keysOf(metric.event));
	/** @type {(metric: Metric, by: string, time: string, versus: string) => Branch} */
	const rootOf = memo((metric, by, time, versus) => {
		const model = new Model(
			source,
			metric,
			chooseKeys(by, offeredOf(metric)),
			spansOf(time, versus),
		);
		return new Branch(model, model.rows, false);
	});
	const invertedOf = memo(
		(/** @type {Branch} */ { model, rows }) => new Branch(model, rows, true),
	);
	/** @type {(model: Model, query: string, mode: string) => Search | undefined} */
	const searchOf = memo((model, query, mode) =>
		query.trim() ? new Search(model, query, mode) : undefined,
	);
	const functionOf = memo((/** @type {string} */ token) =>
		token
			? source.items.find((item) => item.kind === "function" && tokenOf(item) === token)
			: undefined,
	);
	const busiestOf = memo(busiestFunction);

	return (/** @type {State} */ state) => {
		const view = VIEWS.includes(state.view) ? state.view : VIEWS[0];
		const metric = source.metrics.find(({ name }) => name === state.event) ?? source.metrics[0];
		const root = rootOf(metric, state.by, state.time, state.versus);
		const scope = root.follow(state.zoom);

		return {
			view,
			model: root.model,
			root,
			/** The flame graph's zoom. The other views show only its samples. */
			scope,
			/** The frame that is as wide as the graph. */
			focus: view === "bottom-up" ? invertedOf(scope).follow(state.up) : scope,
			offered: offeredOf(metric),
			spans: spansOf(state.time, state.versus),
			search: searchOf(root.model, state.search, state.mode),
			/** The function whose callers are shown. */
			subject: view === "callers" ? (functionOf(state.of) ?? busiestOf(scope)) : undefined,
		};
	};
}
