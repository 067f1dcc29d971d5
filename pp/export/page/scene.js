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
 * @param {Source} source
 * @param {string} token
 */
function findFunction({ items }, token) {
	return token ? items.find((item) => item.image && tokenOf(item) === token) : undefined;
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
	/** @type {(model: Model, query: string, mode: string, only: string) => Search | undefined} */
	const searchOf = memo((model, query, mode, only) =>
		query.trim() ? new Search(model, query, mode, findFunction(source, only)) : undefined,
	);
	const functionOf = memo(findFunction);
	const busiestOf = memo(busiestFunction);

	return (/** @type {State} */ state) => {
		const view = VIEWS.includes(state.view) ? state.view : VIEWS[0];
		const metric = source.metrics.find(({ name }) => name === state.event) ?? source.metrics[0];
		const root = rootOf(metric, state.by, state.time, state.versus);
		const scope = root.follow(state.zoom);
		const focus = view === "bottom-up" ? invertedOf(scope).follow(state.up) : scope;
		const isGraph = view === "flame" || view === "bottom-up";

		return {
			view,
			model: root.model,
			root,
			/** The flame graph's zoom. The other views show only its samples. */
			scope,
			isGraph,
			/** The zoom of the graph that is shown. */
			focus,
			/** The frame that is as wide as the graph: the same, or one that shows a match. */
			widest: isGraph ? focus.follow(state.look) : focus,
			offered: offeredOf(metric),
			spans: spansOf(state.time, state.versus),
			search: searchOf(root.model, state.search, state.mode, state.only),
			/** The function whose callers are shown. */
			subject:
				view === "callers" ? (functionOf(source, state.of) ?? busiestOf(scope)) : undefined,
		};
	};
}
