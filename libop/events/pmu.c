// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/pmu.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include <perfmon/pfmlib.h>

#include "libutil/buffer.h"
#include "libutil/suggest.h"
#include "libutil/text.h"

/* libpfm4's header for this brings its own copy of <linux/perf_event.h>; the kernel's serves. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

#define ENCODE_INACTIVE "LIBPFM_ENCODE_INACTIVE"
/* The library may be newer than the header that we were built with, and refuses what it lacks. */
#define PMU_ID_LIMIT (PFM_PMU_MAX + 4096)
/* In an x86 event register: user, kernel, interrupt and enable. The source sets them itself. */
#define CONTROL_BITS UINT64_C(0x530000)

/* Only the environment can ask libpfm4 for absent PMUs. Our children do not inherit that. */
static bool initialise(void)
{
	bool ours = !getenv(ENCODE_INACTIVE) && !setenv(ENCODE_INACTIVE, "1", 0);
	int result = pfm_initialize();

	if (ours)
		unsetenv(ENCODE_INACTIVE);
	return result == PFM_SUCCESS;
}

static bool read_core_pmu(int id, pfm_pmu_info_t *ret)
{
	*ret = (pfm_pmu_info_t){ .size = sizeof(*ret) };
	return pfm_get_pmu_info(id, ret) == PFM_SUCCESS && ret->type == PFM_PMU_TYPE_CORE;
}

static struct op_pmu pmu_of(const pfm_pmu_info_t *info)
{
	return (struct op_pmu){
		.name = info->name,
		.title = info->desc,
		.first_event = info->first_event,
		.pentium4 = info->pmu == PFM_PMU_INTEL_NETBURST ||
			    info->pmu == PFM_PMU_INTEL_NETBURST_P,
		.architectural = info->pmu == PFM_PMU_INTEL_X86_ARCH,
		.id = info->pmu,
	};
}

void op_pmu_find(const char *name, struct op_pmu *ret)
{
	int most_events = 0;
	pfm_pmu_info_t info;

	*ret = (struct op_pmu){ .first_event = -1 };
	if (!initialise())
		return;
	for (int id = PFM_PMU_NONE; id < PMU_ID_LIMIT; id++) {
		if (!read_core_pmu(id, &info))
			continue;
		/* On Intel the few architectural events are present as a second PMU. */
		if (name ? strcmp(name, info.name) != 0
			 : !info.is_present || info.nevents <= most_events)
			continue;
		most_events = info.nevents;
		*ret = pmu_of(&info);
	}
}

bool op_pmu_next_present(struct op_pmu *pmu)
{
	pfm_pmu_info_t info;

	if (!initialise())
		return false;
	for (int id = pmu->id + 1; id < PMU_ID_LIMIT; id++) {
		if (read_core_pmu(id, &info) && info.is_present) {
			*pmu = pmu_of(&info);
			return true;
		}
	}
	return false;
}

static void read_masks(const struct op_pmu *pmu, int nr_attributes, struct op_pmu_event *event)
{
	event->has_default = false;
	event->nr_masks = event->default_mask = 0;
	for (int i = 0; i < nr_attributes && event->nr_masks < OP_MAX_MASKS; i++) {
		pfm_event_attr_info_t info = { .size = sizeof(info) };

		if (pfm_get_event_attr_info(event->id, i, PFM_OS_NONE, &info) != PFM_SUCCESS ||
		    info.type != PFM_ATTR_UMASK)
			continue;
		if (info.is_dfl && !event->has_default)
			event->default_mask = event->nr_masks;
		event->masks[event->nr_masks++] = (struct op_unit_mask){
			.name = info.name,
			.description = info.desc,
			/* A Pentium 4's masks come as bit numbers. */
			.value = pmu->pentium4 ? UINT64_C(1) << (info.code % 64) : info.code,
		};
		event->has_default |= info.is_dfl;
	}
}

static bool read_event(const struct op_pmu *pmu, int id, struct op_pmu_event *event)
{
	pfm_event_info_t info = { .size = sizeof(info) };

	if (id < 0 || pfm_get_event_info(id, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return false;
	event->id = id;
	event->description = info.desc;
	event->code = info.code;
	snprintf(event->name, sizeof(event->name), "%s", info.name);
	for (char *letter = event->name; *letter; letter++)
		*letter = toupper((unsigned char)*letter);
	read_masks(pmu, info.nattrs, event);
	return true;
}

bool op_pmu_next_event(const struct op_pmu *pmu, struct op_pmu_event *event)
{
	return read_event(pmu, event->id < 0 ? pmu->first_event : pfm_get_event_next(event->id),
			  event);
}

bool op_pmu_find_event(const struct op_pmu *pmu, const char *name, struct op_pmu_event *ret)
{
	for (ret->id = -1; op_pmu_next_event(pmu, ret);)
		if (!strcasecmp(name, ret->name))
			return true;
	return false;
}

static struct op_error *invalid_mask(const struct op_pmu_event *event, const char *mask,
				     const char *nearest)
{
	struct op_error *err =
		op_error_new(OP_ERR_USAGE, "Invalid unit mask %s for event %s", mask, event->name);

	return nearest ? op_error_advise(err, "did you mean %s?", nearest)
		       : op_error_advise(err, "ophelp lists its masks");
}

static struct op_error *add_number(const struct op_pmu *pmu, const struct op_pmu_event *event,
				   const char *mask, uint64_t value, struct op_buffer *request)
{
	uint64_t covered = 0;
	bool listed = !event->nr_masks;

	for (const struct op_unit_mask *m = event->masks; m < event->masks + event->nr_masks; m++) {
		if (m->value & ~value)
			continue;
		covered |= m->value;
		listed = true;
		if (pmu->pentium4)
			op_buffer_printf(request, ":%s", m->name);
	}
	if (!listed || covered != value)
		return invalid_mask(event, mask, NULL);
	if (event->nr_masks && !pmu->pentium4)
		op_buffer_printf(request, ":0x%" PRIx64, value);
	return NULL;
}

/* Only names of masks get through: libpfm4 would take any other word as a modifier. */
static struct op_error *add_name(const struct op_pmu_event *event, struct op_span name,
				 struct op_buffer *request, const char **description)
{
	char typed[OP_EVENT_NAME_SIZE];
	struct op_suggestion suggestion = { .typed = typed };

	snprintf(typed, sizeof(typed), "%.*s", OP_SPAN_ARGS(name));
	for (const struct op_unit_mask *m = event->masks; m < event->masks + event->nr_masks; m++) {
		if (!strcasecmp(typed, m->name)) {
			op_buffer_printf(request, ":%s", m->name);
			*description = *description ? "multiple flags" : m->description;
			return NULL;
		}
		op_suggestion_offer(&suggestion, m->name);
	}
	return invalid_mask(event, typed, suggestion.best);
}

/* Sets @description only where the user named the masks. */
static struct op_error *add_masks(const struct op_pmu *pmu, const struct op_pmu_event *event,
				  const char *mask, struct op_buffer *request,
				  const char **description)
{
	struct op_span rest = op_span_of(mask), name;
	uint64_t value;

	if (op_span_number(rest, 0, &value))
		return add_number(pmu, event, mask, value, request);
	while (op_next_field(&rest, '+', &name))
		OP_TRY(add_name(event, name, request, description));
	if (!mask[0] && event->nr_masks && !event->has_default)
		op_buffer_printf(request, ":%s", event->masks[0].name);
	return NULL;
}

static const char *describe_mask(const struct op_pmu_event *event, uint64_t value)
{
	for (size_t i = 0; i < event->nr_masks; i++)
		if (event->masks[i].value == value)
			return event->masks[i].description;
	return event->nr_masks ? "multiple flags" : "No unit mask";
}

static void split_registers(const struct op_pmu *pmu, const uint64_t *registers, int count,
			    struct op_pmu_encoding *encoding)
{
	uint64_t first = registers[0];

	if (pmu->pentium4) {
		encoding->select = first >> 25 & 0x3f;
		encoding->mask = first >> 9 & 0xffff;
		encoding->plain = count == 2 && !(first & 0x1f0); /* no tagging */
		return;
	}
	encoding->select = (first & 0xff) | (first >> 24 & 0xf00);
	encoding->mask = first >> 8 & 0xff;
	encoding->extra = first & ~CONTROL_BITS & 0xffff0000;
	encoding->plain = count == 1 && !encoding->extra && !(first >> 36);
}

struct op_error *op_pmu_encode(const struct op_pmu *pmu, const struct op_pmu_event *event,
			       const char *mask, bool kernel, bool user,
			       struct op_pmu_encoding *ret)
{
	op_autobuffer struct op_buffer request = { 0 };
	struct op_pmu_encoding encoding = { .attr.size = sizeof(encoding.attr) };
	uint64_t registers[8];
	pfm_pmu_encode_arg_t raw = {
		.size = sizeof(raw),
		.codes = registers,
		.count = OP_ARRAY_SIZE(registers),
	};
	pfm_perf_encode_arg_t perf = { .size = sizeof(perf), .attr = &encoding.attr };
	int levels = (kernel ? PFM_PLM0 : 0) | (user ? PFM_PLM3 : 0);

	op_buffer_printf(&request, "%s::%s", pmu->name, event->name);
	OP_TRY(add_masks(pmu, event, mask, &request, &encoding.mask_description));
	OP_TRY(op_buffer_check(&request));

	int result = pfm_get_os_event_encoding(request.data, levels, PFM_OS_NONE, &raw);

	if (result == PFM_SUCCESS)
		result = pfm_get_os_event_encoding(request.data, levels, PFM_OS_PERF_EVENT, &perf);
	if (result != PFM_SUCCESS)
		return op_error_new(OP_ERR_USAGE,
				    "Invalid unit mask %s for event %s: %s; ophelp lists its masks",
				    mask[0] ? mask : "(the default)", event->name,
				    pfm_strerror(result));
	split_registers(pmu, registers, raw.count, &encoding);
	if (!encoding.mask_description)
		encoding.mask_description = describe_mask(event, encoding.mask);
	*ret = encoding;
	return NULL;
}
