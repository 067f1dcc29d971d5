// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/symbols.h"

/* x86-64 Xen keeps these addresses for itself in every PV guest. */
#define XEN_RESERVED_START UINT64_C(0xffff800000000000)
#define XEN_RESERVED_END UINT64_C(0xffff880000000000)

struct xen_symbols {
	struct op_describer describer;
	struct op_kernel *xen;
	bool announced;
};

static struct op_error *announce(struct op_describer *describer, const struct op_sink *sink)
{
	struct xen_symbols *self = (struct xen_symbols *)describer;

	if (self->announced)
		return NULL;
	self->announced = true;
	return op_sink_put(sink, &(struct op_record){ .type = OP_RECORD_HYPERVISOR,
						      .hypervisor = { self->xen, XEN_RESERVED_START,
								      XEN_RESERVED_END } });
}

static void xen_symbols_close(struct op_describer *describer)
{
	op_kernel_free(((struct xen_symbols *)describer)->xen);
	free(describer);
}

static const struct op_describer_ops xen_symbols_ops = {
	.update = announce,
	.close = xen_symbols_close,
};

/* A guest cannot ask Xen for its symbols. Xen is never relocated, so a file alone will do. */
static struct op_error *read_in_guest(const char *path, const struct op_notifier *notifier,
				      struct op_kernel **ret)
{
	if (path) {
		struct op_error *err = op_kernel_read_file(path, ret);

		if (err)
			return op_error_advise(op_error_wrap(err, "--xen"),
					       "give another file, or --xen=none");
		op_notify(notifier, OP_WARNING,
			  "a guest cannot check that %s is of the running Xen; if it is not, names "
			  "will be wrong",
			  path);
		return NULL;
	}
	OP_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	OP_TRY_ALLOC((*ret)->why_unnamed = strdup("a guest cannot read Xen's symbols; give it "
						  "dom0's xen-syms file with --xen"));
	return NULL;
}

struct op_error *op_xen_symbols_open(const struct op_settings *settings,
				     struct op_platform platform,
				     const struct op_notifier *notifier, struct op_describer **ret)
{
	struct op_running_options options = {
		.path = settings->xen,
		.start = settings->xen_start,
		.end = settings->xen_end,
		.xen = true,
	};
	struct xen_symbols *self = calloc(1, sizeof(*self));

	OP_TRY_ALLOC(self);
	self->describer.ops = &xen_symbols_ops;

	op_cleanup(op_describer_closep) struct op_describer *describer = &self->describer;

	OP_TRY(platform.is_dom0 ? op_kernel_read_running_with(&options, notifier, &self->xen)
				: read_in_guest(settings->xen, notifier, &self->xen));
	*ret = op_steal(describer);
	return NULL;
}
