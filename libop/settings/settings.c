// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/settings/settings.h"

#include <limits.h>

#include "libop/events/cpu.h"
#include "libop/settings/value.h"

#define SYSTEM_WIDE_HZ 1000
#define PROCESS_HZ 10000
#define STACK_COPIES_HZ 1000
#define SMALLEST_STACK_SIZE 512
#define SMALLEST_MAX_SIZE (64 << 10)
#define LARGEST_BUFFER (1 << 26)

static const char *const source_names[] = { "auto", "perf", "xenoprof", "xen-timer", NULL };
static const char *const unwind_names[] = { "fp", "dwarf", NULL };
static const char *const detail_names[] = { "kernel", "programs", "stacks", NULL };

const char *op_source_choice_name(enum op_source_choice source)
{
	return source_names[source];
}

const char *op_unwind_name(enum op_unwind unwind)
{
	return unwind_names[unwind - OP_UNWIND_FP];
}

const char *op_guest_detail_name(enum op_guest_detail detail)
{
	return detail_names[detail - OP_DETAIL_KERNEL];
}

const char *op_xen_trace_name(unsigned xen_trace)
{
	static const char *const names[] = { "none", "exits", "waits", "exits,waits" };

	return names[xen_trace];
}

void op_settings_init(struct op_settings *settings)
{
	*settings = (struct op_settings){
		.session_dir = OP_DEFAULT_SESSION_DIR,
		.max_size = OP_DEFAULT_MAX_SIZE,
	};
}

void op_settings_free(struct op_settings *settings)
{
	op_vec_free(&settings->image_filter);
	op_vec_free(&settings->passive_domains);
	op_vec_free(&settings->passive_images);
	op_vec_free(&settings->active_domains);
	op_arena_free(&settings->arena);
	op_settings_init(settings);
}

unsigned op_settings_depth(const struct op_settings *settings)
{
	bool wants_guests_stacks =
		settings->guest_detail == OP_DETAIL_STACKS && settings->passive_domains.count;

	if (!settings->callgraph &&
	    (settings->unwind == OP_UNWIND_DWARF || settings->wait || wants_guests_stacks))
		return OP_WHOLE_STACKS;
	return settings->callgraph;
}

enum op_unwind op_settings_unwinder(const struct op_settings *settings, bool is_system_wide)
{
	bool prefers_tables = false;

#ifdef __x86_64__
	prefers_tables = settings->wait || (settings->callgraph && !is_system_wide);
#else
	(void)is_system_wide;
#endif
	return settings->unwind ?: prefers_tables ? OP_UNWIND_DWARF : OP_UNWIND_FP;
}

uint32_t op_settings_stack_size(const struct op_settings *settings)
{
	uint64_t asked = settings->stack_size ?: OP_DEFAULT_STACK_SIZE;

	return OP_MIN(asked, OP_LARGEST_STACK_SIZE) / 8 * 8;
}

unsigned op_settings_rate(const struct op_settings *settings, bool is_system_wide)
{
	if (settings->hz || is_system_wide)
		return settings->hz ?: SYSTEM_WIDE_HZ;
	return op_settings_unwinder(settings, false) == OP_UNWIND_DWARF ? STACK_COPIES_HZ
									: PROCESS_HZ;
}

const char *op_passive_image_file(const char *entry)
{
	size_t domain_size = strcspn(entry, "=/");

	return domain_size && entry[domain_size] == '=' ? entry + domain_size + 1 : entry;
}

/* Each setter gets NULL for "none". */

static struct op_error *set_path(struct op_settings *settings, const char *value,
				 const char **field)
{
	if (value)
		return op_value_path(&settings->arena, value, field);
	*field = NULL;
	return NULL;
}

static struct op_error *set_number(const char *value, uint64_t most, uint64_t *field)
{
	return op_value_number(value ?: "0", most, field);
}

/* @tidy, if given, may put another string in the place of an item. */
static struct op_error *set_list(struct op_settings *settings, const char *value, op_words *field,
				 struct op_error *(*tidy)(struct op_arena *, const char **))
{
	op_autovec op_words list = { 0 };

	OP_TRY(op_value_list(&settings->arena, value ?: "", &list));
	for (size_t i = 0; tidy && i < list.count; i++)
		OP_TRY(tidy(&settings->arena, &list.items[i]));
	op_vec_free(field);
	*field = list;
	list.items = NULL;
	return NULL;
}

static struct op_error *set_session_dir(struct op_settings *settings, const char *value)
{
	return set_path(settings, value ?: OP_DEFAULT_SESSION_DIR, &settings->session_dir);
}

static struct op_error *set_session_group(struct op_settings *settings, const char *value)
{
	settings->session_group = value ? op_arena_strdup(&settings->arena, value) : NULL;
	OP_TRY_ALLOC(!value || settings->session_group);
	return NULL;
}

static struct op_error *set_max_size(struct op_settings *settings, const char *value)
{
	uint64_t size;

	OP_TRY(op_value_size(value ?: "0", &size));
	if (size && size < SMALLEST_MAX_SIZE)
		return op_error_new(OP_ERR_USAGE, "\"%s\" holds no profile; give 64K or more",
				    value);
	settings->max_size = size;
	return NULL;
}

static struct op_error *set_max_age(struct op_settings *settings, const char *value)
{
	return op_value_duration(value ?: "0", &settings->max_age_s);
}

static struct op_error *set_keep_detail(struct op_settings *settings, const char *value)
{
	return op_value_switch(value ?: "0", &settings->keep_detail);
}

static struct op_error *set_source(struct op_settings *settings, const char *value)
{
	unsigned choice;

	OP_TRY(op_value_choice(value ?: source_names[0], source_names, &choice));
	settings->source = choice;
	return NULL;
}

static struct op_error *set_unwind(struct op_settings *settings, const char *value)
{
	unsigned choice;

	OP_TRY(op_value_choice(value ?: unwind_names[0], unwind_names, &choice));
	settings->unwind = value ? OP_UNWIND_FP + choice : OP_UNWIND_UNSET;
	return NULL;
}

static struct op_error *set_stack_size(struct op_settings *settings, const char *value)
{
	uint64_t size;

	OP_TRY(op_value_size(value ?: "0", &size));
	if (value && (size < SMALLEST_STACK_SIZE || size > 64 << 10))
		return op_error_new(
			OP_ERR_USAGE,
			"the kernel cannot copy \"%s\" of a stack; give %d bytes to 64K", value,
			SMALLEST_STACK_SIZE);
	settings->stack_size = size;
	return NULL;
}

static struct op_error *set_wait(struct op_settings *settings, const char *value)
{
	return op_value_switch(value ?: "0", &settings->wait);
}

static struct op_error *set_guest_detail(struct op_settings *settings, const char *value)
{
	unsigned choice;

	OP_TRY(op_value_choice(value ?: op_guest_detail_name(OP_DETAIL_PROGRAMS), detail_names,
			       &choice));
	settings->guest_detail = OP_DETAIL_KERNEL + (int)choice;
	return NULL;
}

/* A bare --xen-trace comes as "1", which switches both on. */
static struct op_error *set_xen_trace(struct op_settings *settings, const char *value)
{
	static const char *const words[] = { "exits", "waits", NULL };
	op_autovec op_words list = { 0 };
	unsigned wanted = 0, choice;
	bool is_on = false;

	if (!value || !op_failed(op_value_switch(value, &is_on))) {
		settings->xen_trace = is_on ? OP_WANT_EXITS | OP_WANT_WAITS : 0;
		return NULL;
	}
	OP_TRY(op_value_list(&settings->arena, value, &list));
	op_vec_each(word, &list) {
		OP_TRY(op_value_choice(*word, words, &choice));
		wanted |= 1u << choice;
	}
	settings->xen_trace = wanted;
	return NULL;
}

static struct op_error *add_event(struct op_settings *settings, const char *text)
{
	struct op_event_spec *spec = &settings->events[settings->nr_events];
	struct op_cpu cpu;

	if (settings->nr_events == OP_MAX_EVENTS)
		return op_error_new(OP_ERR_USAGE, "too many events; give %d at most",
				    OP_MAX_EVENTS);
	OP_TRY(op_event_spec_parse(op_span_of(op_value_is(text, "default") ? "cycles" : text), true,
				   spec));
	if (!strcmp(spec->name, OP_WAIT_EVENT))
		return op_error_new(OP_ERR_USAGE,
				    OP_WAIT_EVENT " is timed, not sampled; record it with --wait");
	if (!spec->count) {
		op_cpu_describe(&cpu);
		op_event_spec_complete(spec, cpu.mhz, op_settings_rate(settings, true));
	}
	settings->nr_events++;
	return NULL;
}

static struct op_error *set_event(struct op_settings *settings, const char *value)
{
	op_autovec op_words list = { 0 };

	if (!value)
		settings->nr_events = 0;
	OP_TRY(op_value_list(&settings->arena, value ?: "", &list));
	op_vec_each(text, &list)
		OP_TRY(add_event(settings, *text));
	return NULL;
}

static struct op_error *set_separate(struct op_settings *settings, const char *value)
{
	static const char *const words[] = { "none",   "lib", "library", "kernel",
					     "thread", "cpu", "all",	 NULL };
	static const unsigned bits[] = {
		0,
		OP_SEPARATE_LIB,
		OP_SEPARATE_LIB,
		OP_SEPARATE_LIB | OP_SEPARATE_KERNEL,
		OP_SEPARATE_THREAD,
		OP_SEPARATE_CPU,
		OP_SEPARATE_LIB | OP_SEPARATE_KERNEL | OP_SEPARATE_THREAD | OP_SEPARATE_CPU,
	};
	op_autovec op_words list = { 0 };
	unsigned separate = 0, choice;

	OP_TRY(op_value_list(&settings->arena, value ?: "", &list));
	op_vec_each(word, &list) {
		OP_TRY(op_value_choice(*word, words, &choice));
		separate |= bits[choice];
	}
	settings->separate = separate;
	return NULL;
}

static struct op_error *set_callgraph(struct op_settings *settings, const char *value)
{
	uint64_t depth;

	OP_TRY(set_number(value, OP_MAX_STACK_DEPTH, &depth));
	settings->callgraph = OP_MIN(depth, OP_WHOLE_STACKS);
	return NULL;
}

/*
 * A word with no slash is a base name. The kernel names a mapped file by its real path, so links
 * are resolved in as much of any other as exists: that may be only the folders of a pattern.
 */
static struct op_error *tidy_image(struct op_arena *arena, const char **item)
{
	char real[PATH_MAX];

	if (!strchr(*item, '/'))
		return NULL;
	OP_TRY(op_value_path(arena, *item, item));

	op_autofree char *head = strdup(*item);

	OP_TRY_ALLOC(head);
	while (*head && !realpath(head, real))
		*strrchr(head, '/') = '\0';
	if (!*head)
		return NULL;

	const char *tail = *item + strlen(head);

	*item = op_arena_printf(arena, "%s%s", real[1] || !*tail ? real : "", tail);
	OP_TRY_ALLOC(*item);
	return NULL;
}

static struct op_error *set_image(struct op_settings *settings, const char *value)
{
	return set_list(settings, value && !op_value_is(value, "all") ? value : NULL,
			&settings->image_filter, tidy_image);
}

static struct op_error *set_buffer_size(struct op_settings *settings, const char *value)
{
	return set_number(value, LARGEST_BUFFER, &settings->buffer_size);
}

static struct op_error *set_watershed(struct op_settings *settings, const char *value)
{
	return set_number(value, LARGEST_BUFFER, &settings->buffer_watershed);
}

static struct op_error *set_cpu_buffer_size(struct op_settings *settings, const char *value)
{
	return set_number(value, LARGEST_BUFFER, &settings->cpu_buffer_size);
}

static struct op_error *set_unsafe_counts(struct op_settings *settings, const char *value)
{
	return op_value_switch(value ?: "0", &settings->unsafe_counts);
}

static struct op_error *set_vmlinux(struct op_settings *settings, const char *value)
{
	OP_TRY(set_path(settings, value, &settings->vmlinux));
	settings->no_vmlinux = false;
	return NULL;
}

static struct op_error *set_no_vmlinux(struct op_settings *settings, const char *value)
{
	OP_TRY(op_value_switch(value ?: "0", &settings->no_vmlinux));
	if (settings->no_vmlinux)
		settings->vmlinux = NULL;
	return NULL;
}

static struct op_error *set_range(const char *value, uint64_t *start, uint64_t *end)
{
	if (value)
		return op_value_range(value, start, end);
	*start = *end = 0;
	return NULL;
}

static struct op_error *set_kernel_range(struct op_settings *settings, const char *value)
{
	return set_range(value, &settings->kernel_start, &settings->kernel_end);
}

static struct op_error *set_xen(struct op_settings *settings, const char *value)
{
	return set_path(settings, value, &settings->xen);
}

static struct op_error *set_xen_range(struct op_settings *settings, const char *value)
{
	return set_range(value, &settings->xen_start, &settings->xen_end);
}

static struct op_error *tidy_domain(struct op_arena *arena, const char **item)
{
	(void)arena;
	if (op_value_is(*item, "none"))
		return op_error_new(OP_ERR_USAGE,
				    "\"none\" cannot be part of a list; give it alone");
	if (op_value_is(*item, "all"))
		*item = "all";
	return NULL;
}

static struct op_error *set_passive_domains(struct op_settings *settings, const char *value)
{
	return set_list(settings, value, &settings->passive_domains, tidy_domain);
}

static struct op_error *tidy_passive_image(struct op_arena *arena, const char **item)
{
	const char *file = op_passive_image_file(*item), *path;

	if (file == *item)
		return op_value_path(arena, file, item);

	struct op_span domain = op_span_trim((struct op_span){ *item, file - 1 - *item });

	OP_TRY(op_value_path(arena, op_span_trim(op_span_of(file)).at, &path));
	*item = op_arena_printf(arena, "%.*s=%s", OP_SPAN_ARGS(domain), path);
	OP_TRY_ALLOC(*item);
	return NULL;
}

static struct op_error *set_passive_images(struct op_settings *settings, const char *value)
{
	return set_list(settings, value, &settings->passive_images, tidy_passive_image);
}

static struct op_error *set_active_domains(struct op_settings *settings, const char *value)
{
	return set_list(settings, value, &settings->active_domains, NULL);
}

static const struct {
	const char *option;
	struct op_error *(*set)(struct op_settings *settings, const char *value);
} setters[] = {
	{ "session-dir", set_session_dir },
	{ "session-group", set_session_group },
	{ "max-size", set_max_size },
	{ "max-age", set_max_age },
	{ "keep-detail", set_keep_detail },
	{ "source", set_source },
	{ "event", set_event },
	{ "unsafe-counts", set_unsafe_counts },
	{ "separate", set_separate },
	{ "callgraph", set_callgraph },
	{ "unwind", set_unwind },
	{ "stack-size", set_stack_size },
	{ "wait", set_wait },
	{ "image", set_image },
	{ "buffer-size", set_buffer_size },
	{ "buffer-watershed", set_watershed },
	{ "cpu-buffer-size", set_cpu_buffer_size },
	{ "vmlinux", set_vmlinux },
	{ "no-vmlinux", set_no_vmlinux },
	{ "kernel-range", set_kernel_range },
	{ "xen", set_xen },
	{ "xen-range", set_xen_range },
	{ "passive-domains", set_passive_domains },
	{ "domains", set_passive_domains },
	{ "guest-detail", set_guest_detail },
	{ "xen-trace", set_xen_trace },
	{ "passive-images", set_passive_images },
	{ "domains-images", set_passive_images },
	{ "domain-images", set_passive_images },
	{ "active-domains", set_active_domains },
	{ "active-domain", set_active_domains },
};

struct op_error *op_settings_set(struct op_settings *settings, const char *option,
				 const char *value)
{
	if (!value)
		value = "1";
	if (!op_span_trim(op_span_of(value)).size)
		return op_error_new(OP_ERR_USAGE, "--%s needs a value; \"none\" clears it", option);
	for (size_t i = 0; i < OP_ARRAY_SIZE(setters); i++) {
		if (strcmp(option, setters[i].option) != 0)
			continue;

		struct op_error *err =
			setters[i].set(settings, op_value_is(value, "none") ? NULL : value);

		return err ? op_error_wrap(err, "--%s", option) : NULL;
	}
	return op_error_new(OP_ERR_USAGE, "there is no setting --%s", option);
}
