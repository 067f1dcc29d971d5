// SPDX-License-Identifier: GPL-3.0-or-later
// Going from one match of a search to the next, however narrow their frames are.

/** @import { Search } from "./search.js" */
/** @import { Branch } from "./tree.js" */

/** A frame of this width has room for a name. */
const READABLE_PIXELS = 100;

export class Tour {
	/** The number of the match in hand, from 0. */
	at = -1;
	#top;
	#places;

	/**
	 * @param {Search} search
	 * @param {Branch} top the zoom within which matches are visited
	 */
	constructor(search, top) {
		this.#top = top;
		this.#places = search.places(top);
		this.length = this.#places.length;
	}

	/**
	 * The next or the previous match, and the widest zoom in which it can be read.
	 * @param {number} way 1 or -1
	 * @param {number} pixels the width of the graph
	 */
	step(way, pixels) {
		this.at = (Math.max(this.at, way > 0 ? -1 : 0) + way + this.length) % this.length;

		const match = this.#places[this.at]();
		const zoom = match.lineage
			.slice(this.#top.depth)
			.find((above) => (match.size / above.size) * pixels >= READABLE_PIXELS);

		return { match, zoom: zoom ?? match };
	}
}
