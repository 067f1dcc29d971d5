// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/encode.h"

#include "libop/events/pmu.h"
#include "libop/events/portable.h"
#include "libutil/suggest.h"

/* A spec after lookup: one of our meanings, or else one of the PMU's own events. */
struct resolved {
	struct op_event event;
	const struct op_event_meaning *meaning;
	struct op_pmu pmu;
	struct op_pmu_encoding native;
};

static void describe(struct op_event *event, const char *name, const char *description,
		     const char *mask_description)
{
	snprintf(event->name, sizeof(event->name), "%s", name);
	snprintf(event->description, sizeof(event->description), "%s", description);
	snprintf(event->mask_description, sizeof(event->mask_description), "%s", mask_description);
	event->measure = op_counter_measure(event);
}

static void take_portable(const struct op_portable_event *portable, struct resolved *ret)
{
	ret->meaning = portable->meaning;
	ret->event.mask = portable->mask;
	describe(&ret->event, portable->name, portable->meaning->description, "No unit mask");
}

static struct op_error *take_native(const struct op_event_spec *spec,
				    const struct op_pmu_event *native, struct resolved *ret)
{
	OP_TRY(op_pmu_encode(&ret->pmu, native, spec->mask, spec->kernel, spec->user,
			     &ret->native));
	ret->event.mask = ret->native.mask;
	describe(&ret->event, native->name, native->description, ret->native.mask_description);
	return NULL;
}

static struct op_error *no_such_event(const char *name, const struct op_pmu *pmu)
{
	struct op_error *err = op_error_new(OP_ERR_NOT_FOUND, "No such event \"%s\"", name);
	struct op_suggestion suggestion = { .typed = name };
	struct op_pmu_event native = { .id = -1 };
	char nearest[OP_EVENT_NAME_SIZE];

	for (size_t i = 0; op_portable_event_at(i); i++)
		op_suggestion_offer(&suggestion, op_portable_event_at(i)->name);
	while (op_pmu_next_event(pmu, &native)) {
		op_suggestion_offer(&suggestion, native.name);
		if (suggestion.best == native.name)
			suggestion.best = memcpy(nearest, native.name, sizeof(nearest));
	}
	if (suggestion.best)
		return op_error_advise(err, "did you mean %s?", suggestion.best);
	return op_error_advise(err, "ophelp lists the events of this CPU");
}

static bool has_usual_mask(const struct op_event_spec *spec, const struct op_portable_event *event)
{
	uint64_t mask;

	return !spec->mask[0] ||
	       (op_span_number(op_span_of(spec->mask), 0, &mask) && (!mask || mask == event->mask));
}

static bool can_encode(const struct op_pmu *pmu, const char *name, const char *mask,
		       struct op_pmu_event *event, struct op_pmu_encoding *ret)
{
	return op_pmu_find_event(pmu, name, event) &&
	       !op_failed(op_pmu_encode(pmu, event, mask, true, true, ret));
}

/* A hybrid CPU's smaller cores have some events that its large ones lack. */
static void find_pmu_here(const struct op_event_spec *spec, struct op_pmu *ret)
{
	struct op_pmu_encoding encoding;
	struct op_pmu_event event;
	struct op_pmu other = { 0 };

	op_pmu_find(NULL, ret);
	if (can_encode(ret, spec->name, spec->mask, &event, &encoding))
		return;
	while (op_pmu_next_present(&other)) {
		if (!other.architectural &&
		    can_encode(&other, spec->name, spec->mask, &event, &encoding)) {
			*ret = other;
			return;
		}
	}
}

/* One of our names with another mask is the CPU's own event of that name, if it has one. */
static struct op_error *resolve(const struct op_event_spec *spec, const struct op_cpu_type *type,
				const struct op_notifier *notifier, struct resolved *ret)
{
	const struct op_portable_event *portable = op_portable_event_find(spec->name);
	struct op_pmu_event native;

	*ret = (struct resolved){
		.event = { .count = spec->count, .kernel = spec->kernel, .user = spec->user },
		.event.unit = portable ? portable->meaning->unit : OP_UNIT_EVENTS,
		.pmu.name = type ? type->pmu : NULL,
	};
	if (portable && has_usual_mask(spec, portable)) {
		take_portable(portable, ret);
		return NULL;
	}

	if (ret->pmu.name)
		op_pmu_find(ret->pmu.name, &ret->pmu);
	else
		find_pmu_here(spec, &ret->pmu);
	if (op_pmu_find_event(&ret->pmu, spec->name, &native)) {
		struct op_error *err = take_native(spec, &native, ret);

		if (!err || !portable || !op_event_spec_is_cycles(spec))
			return err;
		op_error_free(err);
	} else if (!portable) {
		return no_such_event(spec->name, &ret->pmu);
	}
	op_notify(notifier, OP_NOTICE, "Unit mask %s does not apply to %s on this CPU: dropped.",
		  spec->mask, portable->name);
	take_portable(portable, ret);
	return NULL;
}

static struct op_core_code perf_code(const struct resolved *found)
{
	return found->meaning ? (struct op_core_code){ .type = found->meaning->perf_type,
						       .config = found->meaning->perf_config }
			      : op_core_code_of(&found->native.attr);
}

struct op_error *op_event_for_perf(const struct op_event_spec *spec,
				   const struct op_notifier *notifier, struct op_event *ret,
				   struct perf_event_attr *ret_attr)
{
	struct resolved found;

	OP_TRY(resolve(spec, NULL, notifier, &found));
	if (spec->count)
		OP_TRY(op_event_spec_check_count(spec, false));
	*ret = found.event;
	*ret_attr = (struct perf_event_attr){
		.size = sizeof(*ret_attr),
		.sample_period = spec->count,
		.exclude_kernel = !spec->kernel,
		.exclude_hv = !spec->kernel,
		.exclude_user = !spec->user,
	};
	*ret_attr = op_attr_with_code(*ret_attr, perf_code(&found));
	return NULL;
}

/* @mask of @event by its name, or NULL. A number or a default means something else on another PMU.
 */
static const char *mask_by_name(const struct op_pmu_event *event, const char *mask)
{
	uint64_t value;

	if (!event->nr_masks)
		return "";
	if (!mask[0])
		return event->masks[event->default_mask].name;
	if (!op_span_number(op_span_of(mask), 0, &value))
		return mask;
	for (size_t i = 0; i < event->nr_masks; i++)
		if (event->masks[i].value == value)
			return event->masks[i].name;
	return NULL;
}

/* libpfm4 gives an event the type of its own kind of core, or else that of the P-cores. */
static bool fits_kind(const struct op_pmu *pmu, const struct op_pmu_encoding *encoding,
		      const struct op_core_kind *kind, struct op_core_code *ret)
{
	if (!pmu->architectural && encoding->attr.type != kind->type)
		return false;
	*ret = op_core_code_of(&encoding->attr);
	ret->type = kind->type;
	return true;
}

bool op_event_for_core(const struct op_event_spec *spec, const struct op_core_kind *kind,
		       struct op_core_code *ret)
{
	struct op_pmu_encoding encoding;
	struct op_pmu other = { 0 };
	struct op_pmu_event event;
	struct resolved found;

	if (op_failed(resolve(spec, NULL, NULL, &found)))
		return false;
	if (found.meaning) {
		*ret = op_generic_code_on(kind, perf_code(&found));
		return true;
	}
	if (fits_kind(&found.pmu, &found.native, kind, ret))
		return true;

	const char *mask = op_pmu_find_event(&found.pmu, spec->name, &event)
				   ? mask_by_name(&event, spec->mask)
				   : NULL;

	while (mask && op_pmu_next_present(&other))
		if (can_encode(&other, spec->name, mask, &event, &encoding) &&
		    (mask[0] || !event.nr_masks) && fits_kind(&other, &encoding, kind, ret))
			return true;
	return false;
}

static struct op_counter_code counter_code(const struct resolved *found,
					   const struct op_cpu_type *type)
{
	struct op_counter_code code = { .select = found->native.select,
					.mask = found->native.mask,
					.extra = found->native.extra };

	if (found->meaning)
		code = found->meaning->codes[type->family];
	else if (type->family == OP_FAMILY_PENTIUM4)
		code.select = op_pentium4_position(found->event.name);
	op_counter_code_constrain(&code, type, found->pmu.name);
	return code;
}

/* Why Xen cannot count it, or NULL. */
static const char *xenoprof_obstacle(const struct resolved *found, const struct op_cpu_type *type,
				     struct op_counter_code code)
{
	if (found->meaning && found->meaning->perf_type == PERF_TYPE_SOFTWARE)
		return "it is not a hardware event";
	if (found->meaning && !code.select)
		return "this CPU has no such counter";
	if (code.select > 0xff)
		return "Xen mangles event codes above 0xff";
	if (!found->meaning && !found->native.plain)
		return "it needs more than an event code and a unit mask, which is all that Xen "
		       "sets";
	if (code.is_unsure)
		return "it is not known which of the counters can count it, and Xen would not "
		       "notice a wrong one";
	/* On Intel, select 0 stands for a fixed counter. */
	if (!code.counters || (!code.select && type->family != OP_FAMILY_AMD))
		return "it needs a counter that Xen does not program";
	return NULL;
}

struct op_error *op_event_for_xenoprof(const struct op_event_spec *spec, const char *cpu_type,
				       const struct op_notifier *notifier, struct op_event *ret,
				       struct op_counter_code *ret_code)
{
	const struct op_cpu_type *type;
	struct resolved found;

	if (op_failed(op_cpu_type_find(cpu_type, &type)))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "the counters of Xen's CPU type \"%s\" are unknown; "
				    "use --source=xen-timer",
				    cpu_type);
	OP_TRY(resolve(spec, type, notifier, &found));

	struct op_counter_code code = counter_code(&found, type);
	const char *obstacle = xenoprof_obstacle(&found, type, code);

	if (obstacle)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "xenoprof cannot count %s on %s: %s; choose another event",
				    spec->name, type->title, obstacle);
	*ret = found.event;
	*ret_code = code;
	return NULL;
}

struct op_error *op_event_describe(const struct op_event_spec *spec, const struct op_cpu_type *type,
				   const struct op_notifier *notifier, struct op_event *ret,
				   struct op_counter_code *ret_code)
{
	struct op_cpu_type here = { .family = OP_FAMILY_INTEL, .nr_counters = OP_MAX_EVENTS };
	struct resolved found;
	struct op_cpu cpu;

	OP_TRY(resolve(spec, type, notifier, &found));
	if (!type) {
		op_cpu_describe(&cpu);
		if (cpu.amd)
			here.family = OP_FAMILY_AMD;
		type = &here;
	}
	*ret = found.event;
	*ret_code = counter_code(&found, type);
	/* Linux chooses the counters of this machine. */
	if (type == &here) {
		ret_code->counters = (1U << here.nr_counters) - 1;
		ret_code->is_unsure = false;
	}
	return NULL;
}
