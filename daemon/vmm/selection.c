// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/selection.h"

#include "libutil/suggest.h"

#define ALL "all"

/* As for xl, a number is an id and anything else a name. */
static bool means(struct op_span word, struct op_named_domain domain)
{
	uint64_t id;

	return op_span_number(word, 10, &id) ? id == domain.id : op_span_is(word, domain.name);
}

static bool lists(const op_words *words, struct op_named_domain domain)
{
	op_vec_each(word, words)
		if (means(op_span_of(*word), domain))
			return true;
	return false;
}

static bool wants_all(const struct op_settings *settings)
{
	op_vec_each(word, &settings->passive_domains)
		if (!strcmp(*word, ALL))
			return true;
	return false;
}

/* Splits DOMAIN=FILE. The domain is empty for a bare FILE. */
static const char *split_image(const char *word, struct op_span *ret_domain)
{
	const char *file = op_passive_image_file(word);

	*ret_domain = (struct op_span){ word, file == word ? 0 : (size_t)(file - 1 - word) };
	return file;
}

bool op_selection_is_active(const struct op_settings *settings, struct op_named_domain domain)
{
	return domain.id && lists(&settings->active_domains, domain);
}

bool op_selection_is_passive(const struct op_settings *settings, struct op_named_domain domain)
{
	return domain.id && (lists(&settings->passive_domains, domain) ||
			     (wants_all(settings) && !op_selection_is_active(settings, domain)));
}

const char *op_selection_image(const struct op_settings *settings, struct op_named_domain domain)
{
	for (size_t i = 0; i < settings->passive_images.count; i++) {
		struct op_span owner;
		const char *file = split_image(settings->passive_images.items[i], &owner);

		if (!owner.size && i < settings->passive_domains.count)
			owner = op_span_of(settings->passive_domains.items[i]);
		if (means(owner, domain))
			return file;
	}
	return NULL;
}

static struct op_error *find(const char *option, struct op_span word,
			     const struct op_named_domain *domains, size_t nr_domains,
			     struct op_named_domain *ret)
{
	op_autofree char *typed = op_span_dup(word);
	struct op_suggestion suggestion = { .typed = typed };

	OP_TRY_ALLOC(typed);
	for (size_t i = 0; i < nr_domains; i++) {
		if (means(word, domains[i])) {
			*ret = domains[i];
			return NULL;
		}
		op_suggestion_offer(&suggestion, domains[i].name);
	}
	if (suggestion.best)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "%s: there is no domain \"%s\"; did you mean \"%s\"?", option,
				    typed, suggestion.best);
	return op_error_new(OP_ERR_NOT_FOUND,
			    "%s: there is no domain \"%s\"; `xl list` shows their ids and names",
			    option, typed);
}

static struct op_error *check_images(const struct op_settings *settings,
				     const struct op_named_domain *domains, size_t nr_domains)
{
	struct op_named_domain domain = { 0, "" };

	op_vec_each(word, &settings->passive_images) {
		struct op_span owner;

		split_image(*word, &owner);
		if (!owner.size)
			continue;
		OP_TRY(find("--passive-images", owner, domains, nr_domains, &domain));
		if (!op_selection_is_passive(settings, domain))
			return op_error_new(OP_ERR_USAGE,
					    "--passive-images has a file for domain %u (%s), which "
					    "is not profiled; add it to --passive-domains",
					    domain.id, domain.name);
	}
	return NULL;
}

struct op_error *op_selection_check(const struct op_settings *settings,
				    const struct op_named_domain *domains, size_t nr_domains)
{
	struct op_named_domain domain = { 0, "" };

	op_vec_each(word, &settings->active_domains)
		OP_TRY(find("--active-domains", op_span_of(*word), domains, nr_domains, &domain));
	op_vec_each(word, &settings->passive_domains) {
		if (!strcmp(*word, ALL))
			continue;
		OP_TRY(find("--passive-domains", op_span_of(*word), domains, nr_domains, &domain));
		if (!domain.id)
			return op_error_new(
				OP_ERR_USAGE,
				"--passive-domains: dom0 is always profiled; list only guests");
		if (op_selection_is_active(settings, domain))
			return op_error_new(OP_ERR_USAGE,
					    "domain %u (%s) is in both --active-domains and "
					    "--passive-domains; keep it in one",
					    domain.id, domain.name);
	}
	/* Images may be stored for the starts that name their domains. */
	return settings->passive_domains.count ? check_images(settings, domains, nr_domains) : NULL;
}
