// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Writes a known profile through the store's writer: make-profile SESSION_DIR <SCRIPT. In a script
 * "%XX" stands for any byte. A declaration holds for the lines below it, in later slices too.
 *
 *	setup [separate=BITS] [unfiltered=1] [threads=1] [architecture=S]
 *	event NAME COUNT events|cycles|ns [mask=N] [guide=1] [user=0]
 *		[measure=cpu|waiting|occurrences]
 *	domain ID NAME native|pv|pvh|hvm [boot=N] [cpu-ms=N] [kernel-cpu-ms=N] [paused-ms=N]
 *		[serves=ID] [user-ms=N] [system-ms=N] [idle-ms=N] [stolen-ms=N]
 *		[unfollowed-ms=N] [ended=N] [unseen=N]
 *	source perf|xenoprof|xen-timer|xentrace|NAME [looks=1]
 *	image ALIAS KIND [path=P] [flags=BITS] [tgid=N] [start=N] [end=N] [later-kind=NAME]
 *		[like=FILE] [why=S]
 *	tally OUTCOME N [class=lost|discarded|incident [text=S] [advice=S]]
 *	note blind-spot|warning|gap AMOUNT TEXT
 *	COUNT FRAME[;FRAME...] [app=ALIAS] [comm=S] [cgroup=S] [serves=ID] [tgid=N] [tid=N] [cpu=N]
 *		[flags=BITS] [looks=N] [mode=unknown] [thread=S] [label=KEY=VALUE]... [second=N]
 *		[weight=N]
 *	slice FROM TO		writes what has been counted, with times in seconds
 *
 * Frames go from the outermost in, and read ALIAS[:FUNCTION][@OFFSET]. A function is a captured
 * symbol; each new name lies 0x100 bytes after the last, and OFFSET is then within it. A sample's
 * tid is its tgid, unless the setup says threads=1 and does not separate them. Other sources,
 * outcomes with a class and later kinds are written as a later release would write them. An image
 * has the identity of the file that it is like, or else of the one at its path;
 * no-fingerprint=1 leaves that part of it out.
 */
#include "libop/store/tally.h"
#include "libop/store/writer.h"
#include "libutil/clock.h"
#include "libutil/file.h"
#include "pp/profile/words.h"

#define FUNCTION_SIZE 0x100

struct script {
	struct op_writer *writer;
	struct op_slice *slice;
	struct op_sample_key key; /* the event, domain and source in force */
	struct op_strings aliases, functions;
	uint32_t images[64]; /* by alias */
	struct op_words words;
	struct op_arena arena;
};

static const char *word(const struct script *script, size_t at)
{
	const char *text = at < script->words.count ? script->words.items[at] : NULL;

	return text ? text : "";
}

static const char *setting(const struct script *script, const char *name)
{
	for (size_t i = 1; *word(script, i); i++) {
		struct op_span rest = op_span_of(word(script, i));

		if (op_span_eat(&rest, name) && op_span_eat(&rest, "="))
			return rest.at;
	}
	return NULL;
}

static uint64_t number(const char *text, uint64_t otherwise)
{
	return text ? strtoull(text, NULL, 0) : otherwise;
}

/* The position of @text among the words of @list. */
static uint32_t choice(const char *text, const char *list)
{
	struct op_span rest = op_span_of(list), known;

	for (uint32_t i = 0; op_next_word(&rest, &known); i++)
		if (op_span_is(known, text))
			return i;
	fprintf(stderr, "make-profile: \"%s\" is not one of: %s\n", text, list);
	exit(EXIT_FAILURE);
}

static uint32_t *image_called(struct script *script, const char *alias, size_t size)
{
	uint32_t id = op_strings_add(&script->aliases, alias, size);

	if (id >= OP_ARRAY_SIZE(script->images))
		abort();
	return &script->images[id];
}

static struct op_domain *domain_in_force(const struct script *script)
{
	return &script->slice->domains.items[script->key.domain];
}

static void declare_setup(struct script *script)
{
	script->slice->setup.separate = number(setting(script, "separate"), 0);
	script->slice->setup.unfiltered = number(setting(script, "unfiltered"), 0);
	script->slice->setup.has_threads = number(setting(script, "threads"), 0);
	script->slice->setup.architecture = op_slice_text(
		script->slice, op_slice_string(script->slice, setting(script, "architecture")));
}

static void declare_event(struct script *script)
{
	struct op_event event = {
		.description = "a test event",
		.count = number(word(script, 2), 0),
		.unit = choice(word(script, 3), "events cycles ns"),
		.mask = number(setting(script, "mask"), 0),
		.guide = setting(script, "guide"),
		.kernel = true,
		.user = number(setting(script, "user"), 1),
	};

	snprintf(event.name, sizeof(event.name), "%s", word(script, 1));
	event.measure = setting(script, "measure")
				? choice(setting(script, "measure"), "cpu waiting occurrences")
				: op_counter_measure(&event);
	script->key.event = op_slice_event(script->slice, &event);
}

static void declare_domain(struct script *script)
{
	static const char *const parts[OP_NR_ACCOUNT_PARTS] = {
		"user-ms", "system-ms", "idle-ms", "stolen-ms", "unfollowed-ms", "ended", "unseen"
	};
	const struct op_domain domain = {
		.id = number(word(script, 1), 0),
		.name = word(script, 2),
		.type = choice(word(script, 3), "native pv pvh hvm"),
		.boot = number(setting(script, "boot"), 1),
		.local = !number(word(script, 1), 0),
		.serves = number(setting(script, "serves"), 0),
	};

	script->key.domain = op_slice_domain(script->slice, &domain);
	domain_in_force(script)->cpu_ns += number(setting(script, "cpu-ms"), 0) * OP_NS_PER_MS;
	domain_in_force(script)->kernel_cpu_ns +=
		number(setting(script, "kernel-cpu-ms"), 0) * OP_NS_PER_MS;
	domain_in_force(script)->paused_ns +=
		number(setting(script, "paused-ms"), 0) * OP_NS_PER_MS;
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
		domain_in_force(script)->account[part] +=
			number(setting(script, parts[part]), 0) *
			(part < OP_ACCOUNT_ENDED ? OP_NS_PER_MS : 1);
}

static void declare_source(struct script *script)
{
	bool takes_looks = setting(script, "looks") || !strcmp(word(script, 1), "xen-timer");
	struct op_term term = { word(script, 1), .class_id = takes_looks
								     ? OP_CLASS_LOOKS
								     : OP_CLASS_SINGLE_SAMPLES };

	if (!strcmp(term.name, "xentrace"))
		term.class_id = OP_CLASS_TRACED;
	script->key.source = op_slice_source(script->slice, &term);
}

static struct op_error *declare_image(struct script *script)
{
	struct op_image image = {
		.kind = choice(
			word(script, 2),
			"file vdso anon kernel xen module guest-user guest-modules unplaced"),
		.flags = number(setting(script, "flags"), 0),
		.domain = script->key.domain,
		.path = setting(script, "path"),
		.tgid = number(setting(script, "tgid"), 0),
		.start = number(setting(script, "start"), 0),
		.end = number(setting(script, "end"), 0),
		.unknown_kind = setting(script, "later-kind"),
		.why_unnamed = setting(script, "why"),
	};
	const char *file = setting(script, "like") ?: image.path;
	op_autoclose int fd = file ? open(file, O_RDONLY) : -1;

	if (fd >= 0)
		OP_TRY(op_identity_of_file(fd, file, &image.identity));
	/* The recorder takes no fingerprint of a guest's file, and earlier releases took none. */
	if (setting(script, "no-fingerprint") ||
	    (image.domain != OP_NONE && !script->slice->domains.items[image.domain].local))
		image.identity.fingerprint = (struct op_fingerprint){ 0 };
	*image_called(script, word(script, 1), strlen(word(script, 1))) =
		op_slice_image(script->slice, &image);
	return NULL;
}

static uint32_t add_frame(struct script *script, const char *text)
{
	const char *at = strrchr(text, '@'), *name = text + strcspn(text, ":@");
	struct op_frame frame = { *image_called(script, text, name - text), OP_NONE,
				  number(at ? at + 1 : NULL, 0) };

	if (*name++ == ':') {
		uint32_t id = op_strings_add(&script->functions, name, strcspn(name, "@"));
		uint64_t start = (id + 1) * FUNCTION_SIZE;

		frame.offset += start;
		frame.symbol = op_slice_symbol(script->slice, start, FUNCTION_SIZE,
					       script->functions.list.items[id]);
	}
	return op_slice_named_frame(script->slice, &frame);
}

static enum op_mode mode_of(const struct op_image *image)
{
	const enum op_image_kind kind = image->kind;

	if (!strcmp(image->path, OP_KVM_GUEST_KERNEL))
		return OP_MODE_KERNEL;
	if (kind == OP_IMAGE_KERNEL || kind == OP_IMAGE_MODULE || kind == OP_IMAGE_GUEST_MODULES)
		return OP_MODE_KERNEL;
	return kind == OP_IMAGE_XEN ? OP_MODE_XEN : OP_MODE_USER;
}

static uint32_t labels_of(struct script *script)
{
	uint32_t labels = OP_NONE;

	for (size_t i = 2; *word(script, i); i++) {
		op_autofree char *copy = strdup(word(script, i));
		char *rest = copy;

		if (!strcmp(strsep(&rest, "="), "label") && rest) {
			const char *key = strsep(&rest, "=");

			labels = op_slice_label(script->slice, labels, key, rest);
		}
	}
	return labels;
}

static struct op_error *add_sample(struct script *script)
{
	const char *app = setting(script, "app"), *comm = setting(script, "comm");
	const char *cgroup = setting(script, "cgroup"), *serves = setting(script, "serves");
	const char *thread = setting(script, "thread"), *second = setting(script, "second");
	op_autofree char *frames = strdup(word(script, 1));
	struct op_slice *slice = script->slice;
	struct op_sample_key key = script->key;
	uint64_t count = number(word(script, 0), 0);
	uint64_t weight =
		number(setting(script, "weight"), count * slice->events.items[key.event].count);
	bool has_tids = !slice->setup.has_threads || slice->setup.separate & OP_SEPARATE_THREAD;

	for (char *rest = frames, *text; (text = strsep(&rest, ";"));) {
		uint32_t frame = add_frame(script, text);

		key.stack = op_slice_stack(slice, key.stack, frame);
		key.mode = mode_of(&slice->images.items[slice->frames.items[frame].image]);
	}
	key.application = app ? *image_called(script, app, strlen(app)) : OP_NONE;
	key.comm = comm ? op_slice_string(slice, comm) : OP_NONE;
	key.thread = thread ? op_slice_string(slice, thread) : OP_NONE;
	key.labels = labels_of(script);
	key.cgroup = cgroup ? op_slice_string(slice, cgroup) : OP_NONE;
	key.tgid = number(setting(script, "tgid"), OP_NONE);
	key.tid = number(setting(script, "tid"), has_tids ? key.tgid : OP_NONE);
	key.cpu = number(setting(script, "cpu"), OP_NONE);
	key.flags = number(setting(script, "flags"), 0);
	op_vec_each(domain, &slice->domains)
		if (domain->id == number(serves, UINT64_MAX))
			key.serves = domain - slice->domains.items;

	if (setting(script, "mode"))
		key.mode = OP_MODE_UNKNOWN;

	uint64_t looks = number(setting(script, "looks"), 0);

	if (looks)
		op_looks_add(
			&domain_in_force(script)->looks,
			&(struct op_looks){ looks, count, count * count / looks, count / looks });
	domain_in_force(script)->tally[key.source].of[OP_TAKEN] += count;
	domain_in_force(script)->tally[key.source].of[OP_STORED] += count;
	OP_TRY_ALLOC(second ? op_slice_count_when(slice, op_slice_sample(slice, &key),
						  number(second, 0) * OP_NS_PER_S, count, weight)
			    : op_slice_count(slice, &key, count, weight));
	return NULL;
}

static uint32_t outcome_of(struct script *script)
{
	if (!setting(script, "class"))
		return choice(word(script, 1),
			      "taken stored overflow malformed unreadable write "
			      "idle filter counter foreign throttled missed trace");

	const struct op_term term = { word(script, 1),
				      choice(setting(script, "class"), "lost discarded incident"),
				      setting(script, "text"), setting(script, "advice") };

	return op_slice_outcome(script->slice, &term);
}

static void add_tally(struct script *script)
{
	uint64_t *of = domain_in_force(script)->tally[script->key.source].of;
	uint32_t outcome = outcome_of(script);

	of[outcome] += number(word(script, 2), 0);
	if (op_outcome_class(outcome) != OP_CLASS_INCIDENT)
		of[OP_TAKEN] += number(word(script, 2), 0);
}

static struct op_error *write_slice(struct script *script)
{
	struct op_slice *slice = script->slice;

	slice->start_ns = strtold(word(script, 1), NULL) * OP_NS_PER_S;
	slice->end_ns = strtold(word(script, 2), NULL) * OP_NS_PER_S;
	slice->sampled_ns = slice->end_ns - slice->start_ns;
	OP_TRY(op_writer_append(script->writer, slice));

	slice->samples.count = slice->notes.count = 0;
	slice->ticks.count = slice->latest_ticks.count = 0;
	op_index_clear(&slice->sample_index);
	op_index_clear(&slice->note_index);
	op_vec_each(domain, &slice->domains)
		op_domain_clear_sums(domain);
	return NULL;
}

static struct op_error *obey(struct script *script)
{
	const char *verb = word(script, 0);

	if (!strcmp(verb, "setup"))
		declare_setup(script);
	else if (!strcmp(verb, "event"))
		declare_event(script);
	else if (!strcmp(verb, "domain"))
		declare_domain(script);
	else if (!strcmp(verb, "source"))
		declare_source(script);
	else if (!strcmp(verb, "image"))
		return declare_image(script);
	else if (!strcmp(verb, "tally"))
		add_tally(script);
	else if (!strcmp(verb, "note"))
		OP_TRY_ALLOC(op_slice_note(script->slice,
					   choice(word(script, 1), "blind-spot warning gap"),
					   word(script, 3), number(word(script, 2), 0)));
	else if (!strcmp(verb, "slice"))
		return write_slice(script);
	else if (*verb)
		return add_sample(script);
	return NULL;
}

static struct op_error *split(struct script *script, struct op_span line)
{
	script->words.count = 0;
	for (struct op_span text; op_next_word(&line, &text);) {
		char *copy = op_arena_alloc(&script->arena, text.size + 1), *to = copy;

		OP_TRY_ALLOC(op_words_add(&script->words, copy));
		for (size_t i = 0; i < text.size; i++) {
			uint64_t byte = (unsigned char)text.at[i];

			if (byte == '%' && i + 2 < text.size &&
			    op_span_number((struct op_span){ text.at + i + 1, 2 }, 16, &byte))
				i += 2;
			*to++ = byte;
		}
	}
	return NULL;
}

static void free_script(struct script *script)
{
	op_writer_closep(&script->writer);
	op_slice_free(script->slice);
	op_strings_free(&script->aliases);
	op_strings_free(&script->functions);
	op_vec_free(&script->words);
	op_arena_free(&script->arena);
}

static struct op_error *run(const char *session_dir)
{
	static const struct op_setup setup = { "testhost", "6.1.0", "Test CPU",
					       .cpu_khz = 2000000 };
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(free_script) struct script script = { .key = OP_SAMPLE_KEY_INIT };
	op_autobuffer struct op_buffer text = { 0 };

	script.slice = op_slice_new();
	OP_TRY_ALLOC(script.slice && op_slice_set_setup(script.slice, &setup));
	OP_TRY(op_file_read_fd(STDIN_FILENO, "the script", INT32_MAX, &text));
	OP_TRY(op_session_open(session_dir, NULL, &session));
	OP_TRY(op_session_lock(session, NULL));
	OP_TRY(op_writer_open(session, (struct op_retention){ 0 }, NULL, &script.writer));
	for (struct op_span rest = op_buffer_span(&text), line; op_next_line(&rest, &line);) {
		OP_TRY(split(&script, line));
		OP_TRY(obey(&script));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	op_autoerror struct op_error *err =
		argc == 2 ? run(argv[1]) : op_error_new(OP_ERR_USAGE, "give a session directory");

	if (err)
		fprintf(stderr, "make-profile: %s\n", err->message);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
