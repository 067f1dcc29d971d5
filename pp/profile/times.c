// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/times.h"

#include "libop/settings/value.h"
#include "libutil/clock.h"

#define MINUTE 60
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LAST_SECOND ((int64_t)(UINT64_MAX / OP_NS_PER_S) - 1)

/* A time as it was written, before it is placed in a zone. */
struct written {
	struct tm fields;
	bool dated, zoned;
	int zone_offset; /* seconds east */
};

/* Takes between @least and @most digits off @text. */
static bool eat_digits(struct op_span *text, size_t least, size_t most, uint64_t *ret)
{
	size_t size = 0;

	while (size < text->size && size < most && text->at[size] >= '0' && text->at[size] <= '9')
		size++;
	if (size < least || !op_span_number((struct op_span){ text->at, size }, 10, ret))
		return false;
	text->at += size;
	text->size -= size;
	return true;
}

static bool eat_field(struct op_span *text, size_t least_digits, unsigned largest, int *ret)
{
	uint64_t value;

	if (!eat_digits(text, least_digits, 2, &value) || value > largest)
		return false;
	*ret = value;
	return true;
}

/* "1h30m" and the like, in seconds. */
static bool parse_duration(struct op_span text, uint64_t *ret)
{
	static const struct {
		const char *suffix;
		unsigned seconds;
	} units[] = { { "s", 1 },    { "min", MINUTE }, { "m", MINUTE },
		      { "h", HOUR }, { "d", DAY },	{ "w", 7 * DAY } };
	uint64_t sum = 0, number;

	do {
		size_t i = 0;

		if (!eat_digits(&text, 1, 9, &number))
			return false;
		while (i < OP_ARRAY_SIZE(units) && !op_span_eat(&text, units[i].suffix))
			i++;
		if (i == OP_ARRAY_SIZE(units))
			return false;
		sum = OP_MIN(sum + number * units[i].seconds, (uint64_t)LAST_SECOND);
	} while (text.size);
	*ret = sum;
	return true;
}

/* Takes "YYYY-MM-DD" off @text, if it is there and is a day of the calendar. */
static bool eat_date(struct op_span *text, struct tm *fields)
{
	struct op_span rest = *text;
	struct tm date = { 0 };
	uint64_t year;

	if (!eat_digits(&rest, 4, 4, &year) || !op_span_eat(&rest, "-") ||
	    !eat_field(&rest, 1, 12, &date.tm_mon) || !op_span_eat(&rest, "-") ||
	    !eat_field(&rest, 1, 31, &date.tm_mday))
		return false;
	date.tm_year = (int)year - 1900;
	date.tm_mon--;
	*fields = date;
	timegm(&date);
	if (date.tm_mon != fields->tm_mon || date.tm_mday != fields->tm_mday)
		return false;
	*text = rest;
	return true;
}

static bool eat_clock(struct op_span *text, struct tm *fields)
{
	return eat_field(text, 1, 24, &fields->tm_hour) && op_span_eat(text, ":") &&
	       eat_field(text, 2, 59, &fields->tm_min) &&
	       (!op_span_eat(text, ":") || eat_field(text, 2, 60, &fields->tm_sec)) &&
	       (fields->tm_hour < 24 || !(fields->tm_min + fields->tm_sec));
}

static bool parse_zone(struct op_span text, struct written *time)
{
	int hours, minutes = 0;

	text = op_span_trim(text);
	time->zoned = text.size;
	if (!text.size || op_span_is(text, "Z") || op_span_is(text, "z") || op_span_is(text, "UTC"))
		return true;

	bool west = op_span_eat(&text, "-");

	if ((!west && !op_span_eat(&text, "+")) || !eat_field(&text, 2, 23, &hours))
		return false;
	if ((op_span_eat(&text, ":") || text.size) && !eat_field(&text, 2, 59, &minutes))
		return false;
	time->zone_offset = (west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
	return !text.size;
}

static bool parse_written(struct op_span text, struct written *time)
{
	time->dated = eat_date(&text, &time->fields);
	if (time->dated && !op_span_eat(&text, "T") && !op_span_eat(&text, "t") &&
	    !op_span_eat(&text, " "))
		return parse_zone(text, time);
	return eat_clock(&text, &time->fields) && parse_zone(text, time);
}

static int64_t seconds_of(const struct written *time)
{
	struct tm fields = time->fields;

	fields.tm_isdst = -1;
	return time->zoned ? timegm(&fields) - time->zone_offset : mktime(&fields);
}

/* The last time at which the clock showed @time up to @anchor, or the first one after that. */
static int64_t place_clock(struct written time, time_t anchor, bool after)
{
	time_t shifted = anchor + time.zone_offset;
	struct tm day = { 0 };

	if (time.zoned)
		gmtime_r(&shifted, &day);
	else
		localtime_r(&anchor, &day);
	time.fields.tm_year = day.tm_year;
	time.fields.tm_mon = day.tm_mon;
	time.fields.tm_mday = day.tm_mday;
	if ((seconds_of(&time) > anchor) != after)
		time.fields.tm_mday += after ? 1 : -1;
	return seconds_of(&time);
}

static uint64_t ns_of(int64_t seconds)
{
	return OP_MIN(OP_MAX(seconds, 0), LAST_SECOND) * OP_NS_PER_S;
}

/*
 * A time of day with no date is the first one after @from_ns, if that is not NULL, else the last
 * one that has passed. An empty @text leaves @ret alone.
 */
static bool parse_time(struct op_span text, uint64_t now_ns, const uint64_t *from_ns, uint64_t *ret)
{
	struct written time = { 0 };
	uint64_t seconds;

	if (!text.size)
		return true;
	if (op_span_is(text, "now")) {
		*ret = now_ns;
	} else if (op_span_eat(&text, "-")) {
		if (!parse_duration(text, &seconds))
			return false;
		*ret = now_ns - OP_MIN(ns_of(seconds), now_ns);
	} else if (op_span_eat(&text, "@")) {
		if (!eat_digits(&text, 1, 12, &seconds) || text.size)
			return false;
		*ret = ns_of(seconds);
	} else {
		time_t anchor = (from_ns ? *from_ns : now_ns) / OP_NS_PER_S;

		if (!parse_written(text, &time))
			return false;
		*ret = ns_of(time.dated ? seconds_of(&time) : place_clock(time, anchor, from_ns));
	}
	return true;
}

static struct op_error *bad_time(struct op_span text)
{
	return op_error_new(OP_ERR_USAGE,
			    "\"%.*s\" is not a time; write it like -5m, -1h30m, 14:30, "
			    "2030-01-31T14:30:00, 2030-01-31T14:30+01:00, @1896096600 or now",
			    OP_SPAN_ARGS(text));
}

struct op_error *op_time_range_parse(struct op_span text, uint64_t now_ns,
				     struct op_time_range *ret)
{
	const char *dots = memmem(text.at, text.size, "..", 2);
	struct op_time_range range = OP_ALL_TIME;

	if (!dots)
		return op_error_new(OP_ERR_USAGE,
				    "time:%.*s is not a range; write FROM..TO, as in time:-5m..",
				    OP_SPAN_ARGS(text));

	size_t from_size = dots - text.at;
	struct op_span from = op_span_trim((struct op_span){ text.at, from_size });
	struct op_span to = op_span_trim((struct op_span){ dots + 2, text.size - from_size - 2 });

	tzset();
	if (!parse_time(from, now_ns, NULL, &range.from_ns))
		return bad_time(from);
	if (!parse_time(to, now_ns, from.size ? &range.from_ns : NULL, &range.to_ns))
		return bad_time(to);
	if (range.from_ns >= range.to_ns)
		return op_error_new(OP_ERR_USAGE, "time:%.*s is empty; put the earlier time first",
				    OP_SPAN_ARGS(text));
	*ret = range;
	return NULL;
}

static void put_range(struct op_buffer *out, struct op_time_range range)
{
	op_buffer_printf(out, "%s%s..%s", out->size ? ", " : "", op_time_text(range.from_ns).text,
			 op_time_text(range.to_ns).text);
}

struct op_error *op_times_say_read(const struct op_query *query, const struct op_notifier *notifier)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_time_range joined = { 0 };
	uint32_t merged_s = 0;
	bool differs = false;

	for (size_t i = 0; query->read && i < query->ranges.count; i++) {
		const struct op_time_range span = query->read[i].span;

		differs |= query->read[i].differs;
		merged_s = OP_MAX(merged_s, query->read[i].merged_s);
		/* Two ranges may have led to one slice. */
		if (joined.to_ns && span.from_ns > joined.to_ns)
			put_range(&text, joined);
		if (!joined.to_ns || span.from_ns > joined.to_ns)
			joined = span;
		joined.to_ns = OP_MAX(joined.to_ns, span.to_ns);
	}
	if (joined.to_ns)
		put_range(&text, joined);
	if (!differs || query->by_beginning)
		return op_buffer_check(&text);
	op_buffer_puts(&text, text.size ? ", since " : "nothing, since ");
	if (merged_s) {
		op_buffer_puts(&text, "older history is merged into slices of up to ");
		op_value_format_duration(&text, merged_s);
		op_buffer_puts(&text, "; each");
	} else {
		op_buffer_puts(&text, "a slice of format 1 has no seconds; it");
	}
	op_notify(notifier, OP_NOTICE,
		  "time: read %s is taken whole by a range that holds its middle or lies within it",
		  op_buffer_text(&text));
	return op_buffer_check(&text);
}
