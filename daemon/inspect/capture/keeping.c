// SPDX-License-Identifier: GPL-3.0-or-later
/* Which held binaries are copied into the profile, and what is said of those that cannot be. */
#include "daemon/inspect/capture/capture.h"
#include "daemon/inspect/capture/held.h"
#include "libop/store/binaries.h"

/* An upgrade deletes a file, or renames it away. */
static bool has_left_its_path(const struct held_binary *binary)
{
	char path[PATH_MAX];

	return op_handle_path(binary->handle, path) && strcmp(path, binary->facts.path) != 0;
}

static struct op_error *order_copy(struct op_capture *capture, const struct held_binary *binary)
{
	const struct op_copy_order order = {
		binary->facts.path, binary->facts.identity,   binary->handle,
		binary->is_local,   binary->member_size != 0, op_held_payer(binary, OP_POOL_COPIES)
	};

	if (binary->lacks_share)
		return op_error_new(
			OP_ERR_DENIED, "%s",
			op_share_excess(op_held_first_user(binary), OP_POOL_HANDLES).text);
	if (binary->handle < 0)
		return op_error_new(OP_ERR_LIMIT, "too many files were open; raise `ulimit -n'");
	/* The copier cannot tell this from a file that it has had to fetch. */
	if (!binary->is_local && op_held_is_overwritten(binary))
		return op_error_new(OP_ERR_NOT_FOUND, "it has been overwritten");
	return op_copier_add(capture->copier, &order);
}

/* It may be one of thousands, so the slice gets one note for all, and its image the reason. */
static bool explain_excess(const struct held_binary *binary, struct op_slice *slice,
			   uint32_t domain)
{
	const enum op_resource pool = binary->lacks_share ? OP_POOL_HANDLES : OP_POOL_COPIES;
	struct op_share *user =
		binary->lacks_share ? op_held_first_user(binary) : op_held_payer(binary, pool);
	const struct op_image image = { .kind = OP_IMAGE_FILE,
					.flags = binary->facts.flags,
					.domain = domain,
					.path = binary->facts.path,
					.identity = binary->facts.identity };
	uint32_t id = op_slice_find_image(slice, &image);

	op_share_exceed(user, pool);
	return id == OP_NONE || op_slice_explain(slice, id, op_share_excess(user, pool).text);
}

static struct op_error *settle_binary(struct op_capture *capture, struct held_binary *binary,
				      struct op_slice *slice, uint32_t domain)
{
	if (!binary || !(binary->facts.sampled || binary->was_sampled))
		return NULL;
	if (binary->needs_copy ? !binary->facts.sampled : !has_left_its_path(binary))
		return NULL;
	binary->needs_copy = true;

	op_autoerror struct op_error *err = order_copy(capture, binary);

	if (err && err->code == OP_ERR_DENIED) {
		OP_TRY_ALLOC(explain_excess(binary, slice, domain));
	} else if (err) {
		/* Users choose these paths too, so only a slice with room to spare repeats them. */
		const char *name = slice->text_size < OP_SLICE_TEXT_ROOM / 2 ? binary->facts.path
									     : "some binaries";

		err = op_error_wrap(err, OP_NO_COPY_NOTE "%s was kept", name);
		OP_TRY_ALLOC(op_slice_note(slice, OP_NOTE_WARNING, err->message, 0));
	}
	return NULL;
}

/* The file is still there, so a failure is for the user to hear once, and not for every report. */
static void keep_build(struct op_capture *capture, struct held_binary *binary)
{
	if (!binary || !binary->is_build || binary->needs_copy || !binary->facts.sampled)
		return;

	struct op_error *err = order_copy(capture, binary);

	binary->is_build = !err;
	if (err)
		op_warn(capture->notifier,
			op_error_wrap(err,
				      OP_NO_COPY_NOTE
				      "%s was kept, so a rebuild will lose its names",
				      binary->facts.path));
}

struct op_error *op_capture_settle(struct op_capture *capture, struct op_slice *slice)
{
	uint32_t domain = OP_NONE;

	if (!capture->copier)
		return NULL;
	op_vec_each(entry, &slice->domains)
		if (entry->local)
			domain = entry - slice->domains.items;
	op_copier_poll(capture->copier);
	for (size_t i = 0; i < OP_ARRAY_SIZE(capture->vdso); i++)
		OP_TRY(settle_binary(capture, capture->vdso[i], slice, domain));
	op_vec_each(binary, &capture->known)
		OP_TRY(settle_binary(capture, *binary, slice, domain));
	/* Last, since those above cannot do without the room. */
	op_vec_each(binary, &capture->known)
		keep_build(capture, *binary);
	return NULL;
}

bool op_capture_is_copying(struct op_capture *capture)
{
	return capture->copier && op_copier_poll(capture->copier);
}
