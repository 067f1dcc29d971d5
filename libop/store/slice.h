// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A slice is the samples of a stretch of time, with all that is needed to read them. The daemon
 * fills one, the store holds many, and a report merges them into one again.
 *
 * Its tables refer to each other by position, OP_NONE meaning "none". Read them directly; add to
 * them through the functions below, which find equal entries again. Strings are arbitrary bytes,
 * belong to the slice and are NULL only where that is said. The number of every enum here is
 * stored; those of sources, outcomes and kinds of image only in format 1, and since then their
 * names.
 */
#pragma once

#include "libop/events/event.h"
#include "libop/image/identity.h"
#include "libop/store/seconds.h"
#include "libutil/intern.h"

#define OP_MAX_STACK_DEPTH 1024
#define OP_MAX_LABELS 16	 /* of one sample */
#define OP_MAX_STRING_SIZE 16384 /* longer ones are cut */

/* Spare numbers stand for the sources and outcomes of later releases: see terms.h. */
#define OP_SPARES_PER_CLASS 3

enum op_source_kind {
	OP_SOURCE_PERF = 0,
	OP_SOURCE_XENOPROF = 1,
	OP_SOURCE_XEN_TIMER = 2,
	OP_SOURCE_OPROFILE = 3, /* an old sample tree */
	OP_SOURCE_XENTRACE = 4,
	OP_SOURCE_SWITCHES = 5, /* perf's records of them, for waits */
	OP_FIRST_SPARE_SOURCE,
	OP_NR_SOURCES = OP_FIRST_SPARE_SOURCE + 3 * OP_SPARES_PER_CLASS
};

enum op_mode {
	OP_MODE_USER = 0,
	OP_MODE_KERNEL = 1,
	OP_MODE_XEN = 2,
	OP_MODE_UNKNOWN = 3,
	OP_NR_MODES
};

enum op_separate {
	OP_SEPARATE_LIB = 1,
	OP_SEPARATE_KERNEL = 2,
	OP_SEPARATE_THREAD = 4,
	OP_SEPARATE_CPU = 8,
};

/* What became of samples: taken = stored + every loss + every discard. */
enum op_outcome {
	OP_TAKEN = 0,
	OP_STORED = 1,
	OP_LOST_OVERFLOW = 2,	/* a ring was full */
	OP_LOST_MALFORMED = 3,	/* a record made no sense */
	OP_LOST_UNREADABLE = 4, /* a vCPU ran, but could not be read while it did */
	OP_LOST_WRITE = 5,	/* the store could not be written */
	OP_DISCARDED_IDLE = 6,
	OP_DISCARDED_FILTER = 7,  /* left out by --image, or by an event's kernel and user fields */
	OP_DISCARDED_COUNTER = 8, /* from a counter that was not enabled */
	OP_DISCARDED_FOREIGN = 9, /* of a guest that the source cannot identify */
	/* These count incidents, not samples, and stand outside the sum. */
	OP_THROTTLED = 10,	/* the kernel held an event back */
	OP_MISSED_RECORDS = 11, /* records of maps, tasks or switches were lost */
	OP_LOST_TRACE = 12,	/* a loss again: records of Xen's trace */
	/* Only OProfile lost samples for these reasons. */
	OP_LOST_NO_MAPPING = 13,
	OP_LOST_NO_KERNEL_IMAGE = 14,
	OP_LOST_NO_PROCESS = 15,
	OP_LOST_BAD_ADDRESS = 16,
	OP_LOST_UNKNOWN = 17,
	/* Samples beyond what the count asks for, because the period was made shorter. */
	OP_DISCARDED_THINNED = 18,
	OP_LOST_BEHIND = 19, /* a ring was full, and so was the memory that it is emptied into */
	OP_FIRST_SPARE_OUTCOME,
	OP_NR_OUTCOMES = OP_FIRST_SPARE_OUTCOME + 3 * OP_SPARES_PER_CLASS
};

/* A source, an outcome or a kind of image, as it is stored. */
struct op_term {
	const char *name;
	uint32_t class_id;
	const char *text, *advice; /* of an outcome: it in words, and what to do about it or NULL */
};

struct op_tally {
	uint64_t of[OP_NR_OUTCOMES];
};

enum op_domain_type {
	OP_DOMAIN_NATIVE = 0, /* Linux without Xen */
	OP_DOMAIN_PV = 1,
	OP_DOMAIN_PVH = 2,
	OP_DOMAIN_HVM = 3,
};

/* One look of the Xen timer stores a group of samples. The groups tell how precise those are. */
struct op_looks {
	uint64_t count;
	uint64_t samples, squares; /* the sums of their sizes, and of their squared sizes */
	uint64_t largest;
};

/* What may explain a difference between samples and the kernel's CPU time. Stored in order. */
enum op_account_part {
	/* By the kernel's ticks, so they need not add up to the CPU time. */
	OP_ACCOUNT_USER_NS,
	OP_ACCOUNT_SYSTEM_NS,
	/* Neither is a part of the CPU time. The first is only for a whole machine. */
	OP_ACCOUNT_IDLE_NS,
	OP_ACCOUNT_STOLEN_NS, /* by a hypervisor */
	/* Only for a command: the part of the CPU time in which perf events did not follow it. */
	OP_ACCOUNT_UNFOLLOWED_NS,
	/* Only for some processes: their threads that have ended. */
	OP_ACCOUNT_ENDED,
	/* Threads whose own samplers have ended, with them or not. Their last period is lost. */
	OP_ACCOUNT_ENDED_UNSEEN,
	OP_NR_ACCOUNT_PARTS
};

/* One boot of a machine or guest. Equal when @id, @name, @uuid, @boot and @local are. */
struct op_domain {
	uint32_t id;
	const char *name;
	uint8_t uuid[16];
	uint64_t boot; /* differs from boot to boot */
	bool local;    /* the recorder ran in it; any other is a passive domain */
	enum op_domain_type type;
	uint32_t vcpus;
	uint32_t serves; /* for a stub domain, the id of its guest; else 0 */

	/* These add up over time. */
	uint64_t cpu_ns;	/* by Xen's own accounting, while sampling was on */
	uint64_t kernel_cpu_ns; /* of what was profiled, by its own kernel's; 0 if not known */
	uint64_t account[OP_NR_ACCOUNT_PARTS];
	uint64_t paused_ns;    /* an upper bound on how long the timer held its vCPUs */
	struct op_looks looks; /* none in a slice without the coverage section */
	struct op_tally tally[OP_NR_SOURCES];

	/* Not stored. After op_slice_cut(): its samples of CPU time in the whole slice. */
	uint64_t uncut_samples;
};

/* The kind decides what a frame's offset means. */
enum op_image_kind {
	OP_IMAGE_FILE = 0,   /* the offset in the file */
	OP_IMAGE_VDSO = 1,   /* the offset in the vDSO, which is captured as a binary */
	OP_IMAGE_ANON = 2,   /* from @start; @path is "anon", "[heap]", "[stack]" or the like */
	OP_IMAGE_KERNEL = 3, /* from _stext, which was at @start; so the address, if @start is 0 */
	OP_IMAGE_XEN = 4,    /* the same. Its domain is the one that Xen was working for */
	OP_IMAGE_MODULE = 5, /* from @start, where its code began; @path is its name, or "bpf" */
	/* Buckets, whose offsets are 0. */
	OP_IMAGE_GUEST_USER = 6,
	OP_IMAGE_GUEST_MODULES = 7,
	OP_IMAGE_UNPLACED =
		8, /* @path is the label: "[unknown]", "[ambiguous]", "vmlinux-unknown" */
};

#define OP_NR_IMAGE_KINDS (OP_IMAGE_UNPLACED + 1)

enum op_image_flag {
	OP_IMAGE_NO_VMLINUX = 1, /* a kernel recorded with --no-vmlinux */
	OP_IMAGE_FOREIGN = 2,	 /* @path is of another mount namespace or root */
	OP_IMAGE_DELETED = 4,	 /* @path was already gone, or never existed (a memfd) */
	OP_IMAGE_OLD = 8,	 /* from an old sample tree: OProfile's names and offsets apply */
};

/* Equal when all fields but @why_unnamed are. */
struct op_image {
	enum op_image_kind kind;
	uint32_t flags;
	uint32_t domain;
	const char *path; /* for a kernel or Xen, the file that the user named, or "" */
	struct op_identity identity;
	uint32_t tgid;	     /* for anonymous code, and a vDSO when threads are separated; else 0 */
	uint64_t start, end; /* run-time addresses, for those and for kernels and modules; else 0 */
	const char
		*why_unnamed; /* cause and remedy, if the recorder knows that names are missing */
	const char *unknown_kind; /* NULL, or the name of a later release's kind, whose class is
				     @kind */
};

/* A function whose name would be gone at report time. @start is an offset, as in a frame. */
struct op_captured_symbol {
	uint64_t start, size;
	const char *name;
};

/* A place in code. A caller's offset is its return address less one, so it lies in the call. */
struct op_frame {
	uint32_t image;
	uint32_t symbol; /* the recorder may set this after adding the frame */
	uint64_t offset;
};

/* A call stack, by its innermost frame. A stack comes after its @caller in the table. */
struct op_stack {
	uint32_t caller;
	uint32_t frame;
};

/* The keys of the labels that xentrace gives. */
#define OP_LABEL_REASON "reason"
#define OP_LABEL_BEHIND "behind"
#define OP_LABEL_PCPU "pcpu"

/* Those of a thread's waits, and the value for a thread that hardly runs. */
#define OP_LABEL_STATE "state"
#define OP_LABEL_ACTIVITY "activity"
#define OP_ACTIVITY_IDLE "idle"

/* The path of the bucket, and the name of its one function, for what has no place in code. */
#define OP_NO_ADDRESS "[no address]"

/* The same for the time that a thread spends in a guest of KVM. */
#define OP_KVM_GUEST_KERNEL "[kvm-guest-kernel]"
#define OP_KVM_GUEST_USER "[kvm-guest-user]"

/*
 * A set of labels, by the one whose key sorts last. It comes after the set of the @others in the
 * table. Equal sets have the same position.
 */
struct op_label_set {
	uint32_t others;
	uint32_t key, value; /* in @strings */
};

enum op_sample_flag {
	OP_SAMPLE_TRUNCATED = 1, /* outer frames are missing */
	OP_SAMPLE_STALE =
		2, /* domain and mode are right, but the address was not; the frame is a bucket */
	OP_SAMPLE_ESTIMATED = 4, /* a report has placed it by the guide event; never stored */
	OP_SAMPLE_ARC = 8,	 /* an old caller-callee pair: for call graphs, never for totals */
	/* 16 is how format 1 stores OP_MODE_UNKNOWN. */
	OP_SAMPLE_SHIM = 32, /* in the PV shim, or under it in an unknown mode; also a bucket */
	OP_SAMPLE_TRUE_FRAME = 64, /* of an estimate: only its task and callers are the guide's */
	OP_SAMPLE_SURPLUS = 128,   /* only in a merged slice: see surplus.h */
};

/* The one program that serves a guest as a back end. Any other program is its device model. */
#define OP_TAPDISK "tapdisk"

/* What equal samples share. It has no padding, so that it hashes as bytes. */
struct op_sample_key {
	uint32_t stack;
	uint32_t domain;
	uint32_t application; /* the image of the program; none for kernel threads and guests */
	uint32_t comm;	      /* in @strings: the process's name */
	uint32_t thread;      /* in @strings: the thread's name */
	uint32_t labels;      /* none for the empty set */
	uint32_t cgroup;      /* in @strings */
	uint32_t serves;      /* the domain whose device model or back end this is */
	uint32_t tgid;	      /* with the setup's @has_threads, or OP_SEPARATE_THREAD */
	uint32_t tid;	      /* only with OP_SEPARATE_THREAD */
	uint32_t cpu;	      /* only with OP_SEPARATE_CPU */
	uint8_t event;
	uint8_t source; /* enum op_source_kind */
	uint8_t mode;	/* enum op_mode */
	uint8_t flags;	/* enum op_sample_flag */
};

#define OP_SAMPLE_KEY_INIT                                                                    \
	{                                                                                     \
		.stack = OP_NONE, .domain = OP_NONE, .application = OP_NONE, .comm = OP_NONE, \
		.cgroup = OP_NONE, .serves = OP_NONE, .tgid = OP_NONE, .tid = OP_NONE,        \
		.cpu = OP_NONE, .thread = OP_NONE, .labels = OP_NONE                          \
	}

struct op_sample {
	struct op_sample_key key;
	uint64_t count;
	uint64_t weight; /* in the event's unit */
};

/* A wait is counted where it begins, so that a later part of it has only weight. */
static inline bool op_sample_is_empty(const struct op_sample *sample)
{
	return !sample->count && !sample->weight;
}

/* The part of a sample's count that was taken in one second. Several ticks may share both. */
struct op_tick {
	uint32_t sample;
	uint32_t second; /* since the epoch */
	uint64_t count, weight;
};

/* Where a sample was last counted, so that counting it again in that second needs no search. */
struct op_latest_tick {
	uint32_t second;
	uint32_t tick; /* OP_NONE if it has none */
};

/* The blind spot of perf's timer. Reports say it only where it shows. */
#define OP_INTERRUPTS_OFF_NOTE                                                                     \
	"perf's timer cannot see code that runs with interrupts off: its time goes to where they " \
	"come back on"

enum op_note_kind {
	OP_NOTE_BLIND_SPOT = 0, /* what a source cannot see */
	OP_NOTE_WARNING = 1,
	OP_NOTE_GAP = 2,	 /* sampling was interrupted, for @amount nanoseconds */
	OP_NOTE_APPORTIONED = 3, /* the sums of @amount nanoseconds are estimates: see cut.h */
};

/* Something that every report should say. Equal notes add their amounts. */
struct op_note {
	enum op_note_kind kind;
	const char *text;
	uint64_t amount;
};

/* What merging has taken from a slice, besides its seconds. */
enum op_thinning {
	OP_THINNED_STACKS = 1,	/* rare stacks have OP_MERGED_CALLERS for some of their callers */
	OP_THINNED_THREADS = 2, /* some samples have lost their pid or their thread's name */
};

/* The path of the bucket, and the name of its one function, that stands for those callers. */
#define OP_MERGED_CALLERS "[merged]"

/* How and where the slice was recorded. */
struct op_setup {
	const char *host, *kernel_release, *cpu_name;
	uint64_t cpu_khz;
	uint32_t separate;	  /* enum op_separate */
	uint32_t callgraph;	  /* the depth asked for */
	bool unfiltered;	  /* it is known that no --image filter left samples out */
	bool has_threads;	  /* the recorder gave samples their pid and their thread's name */
	const char *architecture; /* uname's machine; "" if not known */
	bool follows_frame_pointers; /* for the user stacks of the local domain */
	uint32_t
		stack_size; /* or else it unwound copies of this size. Neither if it is not known */
	uint32_t merged_s;  /* it was merged from those of a period of this many seconds; or 0 */
	uint32_t thinned;   /* enum op_thinning */
};

struct op_slice {
	uint64_t start_ns, end_ns; /* since the epoch; both 0 in an old sample tree */
	uint64_t sampled_ns;	   /* for how much of that time sampling was on */
	struct op_setup setup;

	OP_VEC(struct op_event) events;
	OP_VEC(struct op_domain) domains;
	OP_VEC(struct op_image) images;
	OP_VEC(struct op_captured_symbol) symbols;
	OP_VEC(struct op_frame) frames;
	OP_VEC(struct op_stack) stacks;
	OP_VEC(struct op_label_set) labels;
	OP_VEC(struct op_sample) samples;
	OP_VEC(struct op_tick) ticks;
	OP_VEC(struct op_note) notes;
	struct op_strings strings;
	/* The bytes of text that were added by the functions below, as often as each is stored. */
	size_t text_size;
	struct op_term spare_sources[OP_NR_SOURCES - OP_FIRST_SPARE_SOURCE];
	struct op_term spare_outcomes[OP_NR_OUTCOMES - OP_FIRST_SPARE_OUTCOME];

	struct op_index domain_index, image_index, symbol_index, frame_index, stack_index,
		label_index, sample_index, note_index;
	OP_VEC(struct op_latest_tick) latest_ticks; /* by sample; it may end before they do */
};

/* NULL when out of memory. */
struct op_slice *op_slice_new(void);
/* Frees the memory that is needed only to add frames, stacks and samples. Add none after it. */
void op_slice_seal(struct op_slice *slice);
void op_slice_free(struct op_slice *slice);
OP_DEFINE_CLEANUP(struct op_slice, op_slice_free)

/*
 * Each returns the position of the equal entry, which it adds if need be, or OP_NONE when out of
 * memory. Strings are copied, and may be NULL for "". A new domain's sums start at zero.
 */
uint32_t op_slice_string(struct op_slice *slice, const char *text);
uint32_t op_slice_event(struct op_slice *slice, const struct op_event *event); /* 256 at most */
uint32_t op_slice_domain(struct op_slice *slice, const struct op_domain *domain);
uint32_t op_slice_image(struct op_slice *slice, const struct op_image *image);
uint32_t op_slice_symbol(struct op_slice *slice, uint64_t start, uint64_t size, const char *name);
/* Whatever its symbol; a new one has none. */
uint32_t op_slice_frame(struct op_slice *slice, uint32_t image, uint64_t offset);
/* With just that symbol: code at one address can change its name. */
uint32_t op_slice_named_frame(struct op_slice *slice, const struct op_frame *frame);
uint32_t op_slice_stack(struct op_slice *slice, uint32_t caller, uint32_t frame);
/*
 * The set @others (OP_NONE for the empty one) with this label, in place of any that has its key.
 * Also OP_NONE if that would be more than OP_MAX_LABELS.
 */
uint32_t op_slice_label(struct op_slice *slice, uint32_t others, const char *key,
			const char *value);
/* A new one has a count of 0, and must be given more. */
uint32_t op_slice_sample(struct op_slice *slice, const struct op_sample_key *key);
/* The same for @count keys, and faster. False when out of memory. */
op_must_check bool op_slice_samples(struct op_slice *slice, const struct op_sample_key *keys,
				    size_t count, uint32_t *ret);

/* These add nothing, and give OP_NONE if there is no equal entry. */
uint32_t op_slice_find_image(const struct op_slice *slice, const struct op_image *image);
uint32_t op_slice_find_symbol(const struct op_slice *slice, uint64_t start, uint64_t size,
			      const char *name);

/* Sets why names are missing from the image at @id. False when out of memory. */
op_must_check bool op_slice_explain(struct op_slice *slice, uint32_t id, const char *why_unnamed);

/* About how much of @size bytes of @text is left in a stored slice. It is at most @size. */
size_t op_slice_packed_size(const char *text, size_t size);

/* False when out of memory. Counting leaves the tallies to the caller. */
op_must_check bool op_slice_count(struct op_slice *slice, const struct op_sample_key *key,
				  uint64_t count, uint64_t weight);
op_must_check bool op_slice_note(struct op_slice *slice, enum op_note_kind kind, const char *text,
				 uint64_t amount);
op_must_check bool op_slice_set_setup(struct op_slice *slice, const struct op_setup *setup);

/* Adds to the sample at @id, with no time. False if that is OP_NONE. */
static inline bool op_slice_count_at(struct op_slice *slice, uint32_t id, uint64_t count,
				     uint64_t weight)
{
	if (id == OP_NONE)
		return false;
	slice->samples.items[id].count += count;
	slice->samples.items[id].weight += weight;
	return true;
}

/* For op_slice_count_when(): gives @sample a new, empty tick. False when out of memory. */
op_must_check bool op_slice_begin_tick(struct op_slice *slice, uint32_t sample, uint32_t second);

/*
 * Adds to the sample at @sample, in the second of @when_ns since the epoch. Times may come in any
 * order, and from outside the slice's own. False if @sample is OP_NONE, or when out of memory.
 */
static inline bool op_slice_count_when(struct op_slice *slice, uint32_t sample, uint64_t when_ns,
				       uint64_t count, uint64_t weight)
{
	uint32_t second = op_second_of(when_ns);
	bool has_tick = sample < slice->latest_ticks.count &&
			slice->latest_ticks.items[sample].second == second &&
			slice->latest_ticks.items[sample].tick != OP_NONE;

	if (!has_tick && (sample == OP_NONE || !op_slice_begin_tick(slice, sample, second)))
		return false;

	struct op_tick *tick = &slice->ticks.items[slice->latest_ticks.items[sample].tick];

	tick->count += count;
	tick->weight += weight;
	return op_slice_count_at(slice, sample, count, weight);
}

/* The same, spread evenly over the seconds of @span. A count of 1 goes to the first. */
op_must_check bool op_slice_count_over(struct op_slice *slice, uint32_t sample,
				       struct op_time_range span, uint64_t count, uint64_t weight);

/* A search reads an index, and then the entry that it leads to. */
enum op_search_step {
	OP_STEP_INDEX,
	OP_STEP_ENTRY,
	OP_NR_STEPS
};

/* These ask the CPU to fetch what finding frames or a stack, or counting a sample, will touch. */
void op_slice_prefetch_frames(const struct op_slice *slice, enum op_search_step step,
			      const struct op_frame *frames, size_t count);
void op_slice_prefetch_stack(const struct op_slice *slice, enum op_search_step step,
			     struct op_stack stack);

static inline void op_slice_prefetch_tick(const struct op_slice *slice, uint32_t sample)
{
	if (sample < slice->latest_ticks.count && slice->latest_ticks.items[sample].tick != OP_NONE)
		op_prefetch(&slice->ticks.items[slice->latest_ticks.items[sample].tick]);
}

/* The value of the label @key in the set @labels, or NULL. */
const char *op_slice_label_value(const struct op_slice *slice, uint32_t labels, const char *key);

/* The string numbered @id; "" for OP_NONE. */
static inline const char *op_slice_text(const struct op_slice *slice, uint32_t id)
{
	return id == OP_NONE ? "" : slice->strings.list.items[id];
}

/* The frame in which @sample was taken. */
static inline uint32_t op_sample_frame(const struct op_slice *slice, const struct op_sample *sample)
{
	return slice->stacks.items[sample->key.stack].frame;
}
