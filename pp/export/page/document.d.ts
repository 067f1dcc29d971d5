// SPDX-License-Identifier: GPL-3.0-or-later
// The members of opreport's JSON document that the page reads. doc/exports.md describes them.

export type Mode = "xen" | "kernel" | "user";

export interface Export {
	command: string;
	profile: Profile;
	baseline?: Profile;
}

export interface Profile {
	host: string;
	kernel: string;
	cpu: string;
	start_ms: number;
	end_ms: number;
	events: { name: string; description: string; unit: string; period: number }[];
	domains: { id: number; name: string; type: string; looks?: number }[];
	accounting: Account[];
	notes: { kind: string; text: string; duration_ns?: number }[];
	images: Image[];
	functions: {
		name: string | null;
		image: number;
		inlined?: true;
		file?: string;
		line?: number;
	}[];
	samples: Sample[];
	timeline: Interval[];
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
	guest?: number;
	mode?: Mode;
	unnamed_cause?: string;
	unnamed_remedy?: string;
}

export interface Sample {
	event: number;
	domain: number;
	application: string;
	mode: Mode | "unknown";
	truncated?: true;
	estimated?: true;
	function_measured?: true;
	unsampled?: true;
	stack: number[];
	count: number;
	weight: number;
}

export interface Interval {
	start_ms: number;
	end_ms: number;
	event: number;
	domain: number;
	count: number;
}
