// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/settings/describe.h"

#include <inttypes.h>

#include "libop/settings/value.h"
#include "libutil/escape.h"

static void put_text(struct op_buffer *out, const char *label, const char *text)
{
	if (!text)
		return;
	op_buffer_printf(out, "%s: ", label);
	op_escape(out, text);
	op_buffer_puts(out, "\n");
}

static void put_list(struct op_buffer *out, const char *label, const op_words *list,
		     const char *if_empty)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_value_format_list(&text, list);
	put_text(out, label, list->count ? op_buffer_text(&text) : if_empty);
}

static void put_number(struct op_buffer *out, const char *label, uint64_t number)
{
	if (number)
		op_buffer_printf(out, "%s: %" PRIu64 "\n", label, number);
}

static void put_bound(struct op_buffer *out, const char *label, uint64_t bound,
		      void (*format)(struct op_buffer *, uint64_t))
{
	op_autobuffer struct op_buffer text = { 0 };

	format(&text, bound);
	put_text(out, label, bound ? op_buffer_text(&text) : "none");
}

/* Without "library" the first word follows two blanks, as in OProfile. */
static void put_separate(struct op_buffer *out, unsigned separate)
{
	op_buffer_printf(out, "Separate options: %s%s%s%s%s\n", separate ? "" : "none",
			 separate & OP_SEPARATE_LIB ? "library" : "",
			 separate & OP_SEPARATE_KERNEL ? " kernel" : "",
			 separate & OP_SEPARATE_THREAD ? " thread" : "",
			 separate & OP_SEPARATE_CPU ? " cpu" : "");
}

static void put_additions(const struct op_settings *settings, struct op_buffer *out)
{
	if (settings->source != OP_CHOOSE_AUTO)
		put_text(out, "Forced source", op_source_choice_name(settings->source));
	if (op_settings_unwinder(settings, true) != OP_UNWIND_FP)
		put_text(out, "Unwinding", op_unwind_name(OP_UNWIND_DWARF));
	put_number(out, "Stack size", settings->stack_size);
	put_text(out, "Waits", settings->wait ? "recorded" : NULL);
	put_text(out, "Unsafe counts", settings->unsafe_counts ? "allowed" : NULL);
	put_text(out, "Xen image", settings->xen);
	put_list(out, "Passive domains", &settings->passive_domains, NULL);
	put_list(out, "Passive images", &settings->passive_images, NULL);
	if (settings->guest_detail != OP_DETAIL_PROGRAMS)
		put_text(out, "Guest detail", op_guest_detail_name(settings->guest_detail));
	put_text(out, "Xen trace",
		 settings->xen_trace ? op_xen_trace_name(settings->xen_trace) : NULL);
	put_list(out, "Active domains", &settings->active_domains, NULL);
	put_text(out, "Session group", settings->session_group);
	if (settings->max_size != OP_DEFAULT_MAX_SIZE)
		put_bound(out, "Maximum size", settings->max_size, op_value_format_size);
	if (settings->max_age_s)
		put_bound(out, "Maximum age", settings->max_age_s, op_value_format_duration);
	put_text(out, "Older history", settings->keep_detail ? "not merged" : NULL);
}

void op_settings_describe(const struct op_settings *settings, struct op_buffer *out)
{
	put_text(out, "Session-dir", settings->session_dir);
	for (size_t i = 0; i < settings->nr_events; i++) {
		op_buffer_printf(out, "Event %zu: ", i);
		op_event_spec_format(out, &settings->events[i]);
		op_buffer_puts(out, "\n");
	}
	put_separate(out, settings->separate);
	put_text(out, "vmlinux file",
		 settings->no_vmlinux ? "none" : settings->vmlinux ?: "/proc/kallsyms");
	put_list(out, "Image filter", &settings->image_filter, "none");
	op_buffer_printf(out, "Call-graph depth: %u\n", op_settings_depth(settings));
	put_number(out, "Buffer size", settings->buffer_size);
	put_number(out, "CPU buffer watershed", settings->buffer_watershed);
	put_number(out, "CPU buffer size", settings->cpu_buffer_size);
	put_additions(settings, out);
}
