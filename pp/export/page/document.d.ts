// SPDX-License-Identifier: GPL-3.0-or-later
// The document that pp/export/html.c puts in the page. It may change with any release.

export type Mode = "xen" | "kernel" | "user";

export interface Digest {
	command: string;
	/** What was folded to make the page fit, in words. */
	folded?: string;
	/** Step 1 begins then, in seconds since the epoch. Step 0 holds what is undated. */
	start_s: number;
	step_s: number;
	/** Whether equal names in different guests are different things. */
	parts_guests: boolean;
	/** The profile, and in a diff the older one. */
	sides: Side[];
	keys: string[];
	/** Names and the values of keys. The first is null, for "not known". */
	texts: (string | null)[];
	images: Image[];
	/**
	 * Five numbers for each from function 1 on: its name, its image, its flags (1 inlined,
	 * 2 unnamed), its file and its line. The name of an unnamed one, if any, is a placeholder.
	 * Function 0 stands for those that were folded.
	 */
	functions: number[];
	contexts: Context[];
	/** By call: how many calls earlier its caller comes, or 0 for none; and its function. */
	callers: number[];
	callees: number[];
	/** By row of equal samples: its innermost call, its context, and how many ticks it has. */
	row_calls: number[];
	row_contexts: number[];
	row_ticks: number[];
	/** By tick, row after row: the part of a row's samples that was taken in one step. */
	tick_steps: number[];
	tick_counts: number[];
	tick_weights: number[];
}

/** doc/exports.md describes the members that the JSON export has too. */
export interface Side {
	host: string;
	kernel: string;
	cpu: string;
	start_ms: number;
	end_ms: number;
	events: Recorded[];
	domains: { id: number; name: string; type: string; local: boolean; looks?: number }[];
	accounting: Account[];
	notes: { kind: string; text: string; duration_ns?: number }[];
	/** What opreport says of stacks that lack their outer frames. */
	short_stacks: string[];
	/** The steps that were recorded: for each run of them its first, and the one after its last. */
	runs: number[];
}

export interface Recorded {
	name: string;
	description: string;
	unit: "nanoseconds" | "cycles" | "events";
	period: number;
	measure: "cpu-time" | "waiting-time" | "occurrences";
}

export interface Account {
	domain: number;
	source: string;
	outcome: "taken" | "stored" | "lost" | "discarded" | "incident";
	reason?: string;
	count: number;
	text: string;
	advice?: string;
}

export interface Image {
	name: string;
	path: string;
	domain?: string;
	mode?: Mode;
	/** By side: why some of its code has no name. */
	unnamed: { cause?: string; remedy?: string }[];
}

/** All of a sample but its stack and its time. */
export interface Context {
	side: number;
	event: number;
	/** The bits of marks.js. */
	marks: number;
	/** By key: a position in the texts. */
	values: number[];
}
