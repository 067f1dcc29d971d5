// SPDX-License-Identifier: GPL-3.0-or-later
/* What no single option can get wrong: settings that contradict each other. */
#include <inttypes.h>
#include <strings.h>

#include "libop/events/encode.h"
#include "libop/settings/settings.h"

static bool same_event(const struct op_event_spec *a, const struct op_event_spec *b)
{
	op_autobuffer struct op_buffer first = { 0 }, second = { 0 };

	op_event_spec_format(&first, a);
	op_event_spec_format(&second, b);
	return !first.failed && !strcasecmp(op_buffer_text(&first), op_buffer_text(&second));
}

/* A mistyped name has the wrong minimum too, and then the name is what to complain of. */
static struct op_error *check_count(const struct op_event_spec *spec, bool callgraph)
{
	op_autoerror struct op_error *err = op_event_spec_check_count(spec, callgraph);
	struct op_counter_code code;
	struct op_event event;

	if (err)
		OP_TRY(op_event_describe(spec, NULL, NULL, &event, &code));
	return op_steal(err);
}

static struct op_error *check_events(const struct op_settings *settings)
{
	for (size_t i = 0; i < settings->nr_events; i++) {
		const struct op_event_spec *spec = &settings->events[i];

		OP_TRY(check_count(spec, op_settings_depth(settings)));
		for (size_t j = 0; j < i; j++)
			if (same_event(spec, &settings->events[j]))
				return op_error_new(OP_ERR_USAGE,
						    "event %s is given twice; drop one",
						    spec->name);
	}
	return NULL;
}

static bool lists(const op_words *list, const char *word)
{
	op_vec_each(item, list)
		if (!strcmp(*item, word))
			return true;
	return false;
}

static struct op_error *check_domains(const struct op_settings *settings)
{
	const op_words *passive = &settings->passive_domains;
	size_t by_position = 0;

	op_vec_each(domain, &settings->active_domains)
		if (lists(passive, *domain))
			return op_error_new(OP_ERR_USAGE,
					    "domain %s is both active and passive; list it once",
					    *domain);
	op_vec_each(image, &settings->passive_images)
		by_position += op_passive_image_file(*image) == *image;
	if (by_position && lists(passive, "all"))
		return op_error_new(OP_ERR_USAGE,
				    "--passive-images cannot be paired with --passive-domains=all; "
				    "write DOMAIN=FILE, or --passive-images=none");
	/* Images may be set up first, and their domains named at each start. */
	if (by_position && passive->count && settings->passive_images.count != passive->count)
		return op_error_new(OP_ERR_USAGE,
				    "--passive-domains lists %zu and --passive-images %zu; "
				    "give one image for each domain, or write DOMAIN=FILE",
				    passive->count, settings->passive_images.count);
	return NULL;
}

struct op_error *op_settings_check(const struct op_settings *settings)
{
	if (settings->buffer_size && settings->buffer_watershed >= settings->buffer_size)
		return op_error_new(OP_ERR_USAGE,
				    "the watershed of %" PRIu64
				    " leaves no room in a buffer of %" PRIu64
				    "; lower --buffer-watershed",
				    settings->buffer_watershed, settings->buffer_size);
	OP_TRY(check_events(settings));
	return check_domains(settings);
}
