// SPDX-License-Identifier: GPL-3.0-or-later
/* Writes a daemonrc: OProfile's keys always, and ours where they differ from the default. */
#include <ctype.h>
#include <inttypes.h>

#include "libop/settings/daemonrc.h"
#include "libop/settings/value.h"

static bool needs_quotes(const char *value)
{
	for (; *value; value++)
		if (!isalnum((unsigned char)*value) && !strchr("_-+:,./=@", *value))
			return true;
	return false;
}

/* The quoting would also be harmless to an old opcontrol, which sources the file. */
static void put_text(struct op_buffer *out, const char *key, const char *value)
{
	if (!needs_quotes(value)) {
		op_buffer_printf(out, "%s=%s\n", key, value);
		return;
	}
	op_buffer_printf(out, "%s=\"", key);
	for (; *value; value++) {
		if (iscntrl((unsigned char)*value))
			op_buffer_printf(out, "\\x%02x", (unsigned char)*value);
		else
			op_buffer_printf(out, "%s%c", strchr("\\\"$`", *value) ? "\\" : "", *value);
	}
	op_buffer_puts(out, "\"\n");
}

static void put_list(struct op_buffer *out, const char *key, const op_words *list)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_value_format_list(&text, list);
	out->failed |= text.failed;
	put_text(out, key, op_buffer_text(&text));
}

static void put_number(struct op_buffer *out, const char *key, uint64_t number)
{
	op_buffer_printf(out, "%s=%" PRIu64 "\n", key, number);
}

static void put_range(struct op_buffer *out, const char *key, uint64_t start, uint64_t end)
{
	if (end)
		op_buffer_printf(out, "%s=%" PRIx64 ",%" PRIx64 "\n", key, start, end);
}

static void put_bound(struct op_buffer *out, const char *key, uint64_t bound,
		      void (*format)(struct op_buffer *, uint64_t))
{
	op_buffer_printf(out, "%s=%s", key, bound ? "" : "none");
	if (bound)
		format(out, bound);
	op_buffer_puts(out, "\n");
}

static void put_oprofile_keys(const struct op_settings *settings, struct op_buffer *out)
{
	put_text(out, "SESSION_DIR", settings->session_dir);
	for (size_t i = 0; i < settings->nr_events; i++) {
		op_buffer_printf(out, "CHOSEN_EVENTS_%zu=", i);
		op_event_spec_format(out, &settings->events[i]);
		op_buffer_puts(out, "\n");
	}
	put_number(out, "NR_CHOSEN", settings->nr_events);
	put_number(out, "SEPARATE_LIB", !!(settings->separate & OP_SEPARATE_LIB));
	put_number(out, "SEPARATE_KERNEL", !!(settings->separate & OP_SEPARATE_KERNEL));
	put_number(out, "SEPARATE_THREAD", !!(settings->separate & OP_SEPARATE_THREAD));
	put_number(out, "SEPARATE_CPU", !!(settings->separate & OP_SEPARATE_CPU));
	put_text(out, "VMLINUX", settings->no_vmlinux ? "none" : settings->vmlinux ?: "");
	put_list(out, "IMAGE_FILTER", &settings->image_filter);
	if (settings->buffer_size)
		put_number(out, "BUF_SIZE", settings->buffer_size);
	if (settings->buffer_watershed)
		put_number(out, "BUF_WATERSHED", settings->buffer_watershed);
	put_number(out, "CPU_BUF_SIZE", settings->cpu_buffer_size);
	put_number(out, "CALLGRAPH", settings->callgraph);
	put_range(out, "KERNEL_RANGE", settings->kernel_start, settings->kernel_end);
	put_text(out, "XENIMAGE", settings->xen ?: "none");
	put_range(out, "XEN_RANGE", settings->xen_start, settings->xen_end);
}

void op_daemonrc_format(const struct op_settings *settings, struct op_buffer *out)
{
	put_oprofile_keys(settings, out);
	if (settings->source != OP_CHOOSE_AUTO)
		put_text(out, "SOURCE", op_source_choice_name(settings->source));
	if (settings->unwind)
		put_text(out, "UNWIND", op_unwind_name(settings->unwind));
	if (settings->stack_size)
		put_number(out, "STACK_SIZE", settings->stack_size);
	if (settings->wait)
		put_number(out, "WAIT", 1);
	if (settings->unsafe_counts)
		put_number(out, "UNSAFE_COUNTS", 1);
	if (settings->passive_domains.count)
		put_list(out, "PASSIVE_DOMAINS", &settings->passive_domains);
	if (settings->passive_images.count)
		put_list(out, "PASSIVE_IMAGES", &settings->passive_images);
	if (settings->guest_detail != OP_DETAIL_PROGRAMS)
		put_text(out, "GUEST_DETAIL", op_guest_detail_name(settings->guest_detail));
	if (settings->xen_trace)
		put_text(out, "XEN_TRACE", op_xen_trace_name(settings->xen_trace));
	if (settings->session_group)
		put_text(out, "SESSION_GROUP", settings->session_group);
	if (settings->max_size != OP_DEFAULT_MAX_SIZE)
		put_bound(out, "MAX_SIZE", settings->max_size, op_value_format_size);
	if (settings->max_age_s)
		put_bound(out, "MAX_AGE", settings->max_age_s, op_value_format_duration);
	if (settings->keep_detail)
		put_number(out, "KEEP_DETAIL", 1);
}
