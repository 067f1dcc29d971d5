// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/trace.h"

#include <cpuid.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <xenctrl.h>
#include <xenevtchn.h>
#include <xenforeignmemory.h>

#include "daemon/vmm/xen/logger.h"
#include "libop/control/marks.h"
#include "libutil/cursor.h"
#include "libutil/file.h"

#define PAGE_BYTES 4096
#define PAGES_PER_CPU 512
#define DEFAULT_MASK 0x0ffff000 /* Xen's, from its boot on */
#define AS_ROOT "run as root, with the xen-privcmd and xen-evtchn modules loaded"
#define HYGON_SIGNATURE 0x6f677948 /* its CPUs virtualize as AMD's do */

struct trace {
	struct op_xen_trace shared;
	xc_interface *control;
	xenevtchn_handle *events;
	xenforeignmemory_handle *memory;
	uint32_t nr_online;
	bool is_marked; /* then closing must put @old_mask back */
	uint32_t old_mask;
};

static struct trace *trace_of(struct op_xen_trace *shared)
{
	return (struct trace *)shared;
}

/* False, with errno set, on failure. */
static bool call(const struct trace *trace, struct xen_sysctl_tbuf_op *request)
{
	struct xen_sysctl sysctl = { .cmd = XEN_SYSCTL_tbuf_op, .u.tbuf_op = *request };
	bool ok = !xc_sysctl(trace->control, &sysctl);

	*request = sysctl.u.tbuf_op;
	return ok;
}

static bool order(const struct trace *trace, uint32_t command)
{
	return call(trace, &(struct xen_sysctl_tbuf_op){ .cmd = command });
}

static bool set_mask(const struct trace *trace, uint32_t mask)
{
	return !xc_tbuf_set_evt_mask(trace->control, mask);
}

static struct op_error *get_info(const struct trace *trace, struct xen_sysctl_tbuf_op *ret)
{
	*ret = (struct xen_sysctl_tbuf_op){ .cmd = XEN_SYSCTL_TBUFOP_get_info };
	if (call(trace, ret))
		return NULL;
	if (errno == ENOSYS || errno == EOPNOTSUPP)
		return op_error_new(OP_ERR_UNSUPPORTED, "this Xen has no trace buffers; boot one "
							"that was built with CONFIG_TRACEBUFFER");
	return op_error_advise(op_error_from_errno(errno, "cannot ask Xen for its trace buffers"),
			       "build domprof against the libraries of the Xen that is running");
}

/* The binding ends with our process, however that ends. */
static struct op_error *take_buffers(struct op_xen_trace **ret)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	OP_TRY_ALLOC(trace);

	op_cleanup(op_xen_trace_closep) struct op_xen_trace *owner = &trace->shared;

	trace->control = xc_interface_open(op_xen_silent_logger(), op_xen_silent_logger(), 0);
	if (trace->control)
		trace->memory = xenforeignmemory_open(op_xen_silent_logger(), 0);
	if (trace->memory)
		trace->events = xenevtchn_open(op_xen_silent_logger(), 0);
	if (!trace->events)
		return op_error_advise(op_error_from_errno(errno, "cannot open Xen's interfaces"),
				       AS_ROOT);
	if (xenevtchn_bind_virq(trace->events, VIRQ_TBUF) < 0)
		return errno == EEXIST || errno == EBUSY
			       ? op_error_new(OP_ERR_BUSY,
					      "xentrace, xenbaked or another recorder is reading "
					      "Xen's trace buffers; end it first")
			       : op_error_from_errno(errno, "cannot bind Xen's trace interrupt");
	owner->fd = xenevtchn_fd(trace->events);
	if (fcntl(owner->fd, F_SETFL, O_NONBLOCK))
		return op_error_from_errno(errno, "cannot set up Xen's trace interrupt");
	*ret = op_steal(owner);
	return NULL;
}

/* The mark holds the mask from before, in hex. */
static bool read_mark(struct trace *trace)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t mask;

	if (access(OP_MARK_TRACE, F_OK))
		return false;

	bool is_whole = !op_failed(op_file_read(AT_FDCWD, OP_MARK_TRACE, PAGE_BYTES, &text)) &&
			op_span_number(op_span_trim(op_buffer_span(&text)), 16, &mask);

	trace->old_mask = is_whole ? mask : DEFAULT_MASK;
	trace->is_marked = true;
	return true;
}

static struct op_error *write_mark(struct trace *trace, uint32_t mask)
{
	char text[16];

	snprintf(text, sizeof(text), "%" PRIx32 "\n", mask);
	OP_TRY(op_file_replace(OP_MARK_TRACE, 0600, text, strlen(text)));
	trace->old_mask = mask;
	trace->is_marked = true;
	return NULL;
}

/* Making them starts tracing, so the mask is emptied first. */
static struct op_error *make_buffers(const struct trace *trace, struct xen_sysctl_tbuf_op *info)
{
	if (!set_mask(trace, 0) || xc_tbuf_set_size(trace->control, PAGES_PER_CPU))
		return op_error_advise(
			op_error_from_errno(errno, "Xen cannot make its trace buffers"),
			"they need %d MB for each CPU of the memory that `xl info` shows as free",
			PAGES_PER_CPU * PAGE_BYTES >> 20);
	return get_info(trace, info);
}

static struct op_error *map(const struct trace *trace, const xen_pfn_t *frames, size_t count,
			    int protection, void **ret)
{
	*ret = xenforeignmemory_map(trace->memory, DOMID_XEN, protection, count, frames, NULL);
	return *ret ? NULL : op_error_from_errno(errno, "cannot map Xen's trace buffers");
}

/*
 * The directory is the number of pages in a buffer, and for each CPU the position of the list of
 * its frames, counted in 32-bit words. That is 0 for a CPU which was offline when they were made.
 */
static struct op_error *map_listed(struct trace *trace, struct op_cursor directory)
{
	struct op_cursor positions = directory;
	const uint16_t nr_pages = op_cursor_u16(&positions);
	op_autofree xen_pfn_t *frames = calloc(nr_pages + 1, sizeof(*frames));

	OP_TRY_ALLOC(frames && op_vec_reserve(&trace->shared.buffers, trace->shared.nr_cpus));
	for (uint32_t cpu = 0; cpu < trace->shared.nr_cpus; cpu++) {
		const uint16_t position = op_cursor_u16(&positions);
		struct op_cursor list = op_cursor_at(directory, position * sizeof(uint32_t));
		struct op_trace_buffer buffer = { cpu, NULL, (size_t)nr_pages * PAGE_BYTES };

		for (size_t i = 0; i < nr_pages; i++)
			frames[i] = op_cursor_u32(&list);
		if (positions.failed || list.failed || !nr_pages)
			return op_error_new(OP_ERR_CORRUPT, "Xen's list of its trace buffers makes "
							    "no sense; leave --xen-trace out");
		if (!position)
			continue;
		OP_TRY(map(trace, frames, nr_pages, PROT_READ | PROT_WRITE, &buffer.memory));
		trace->shared.buffers.items[trace->shared.buffers.count++] = buffer;
	}
	return NULL;
}

static struct op_error *map_buffers(struct trace *trace, const struct xen_sysctl_tbuf_op *info)
{
	const size_t nr_pages = info->size / PAGE_BYTES;
	op_autofree xen_pfn_t *frames = calloc(nr_pages + 1, sizeof(*frames));
	void *directory;

	OP_TRY_ALLOC(frames);
	for (size_t i = 0; i < nr_pages; i++)
		frames[i] = info->buffer_mfn + i;
	OP_TRY(map(trace, frames, nr_pages, PROT_READ, &directory));

	struct op_error *err = map_listed(trace, op_cursor_of(directory, nr_pages * PAGE_BYTES));

	xenforeignmemory_unmap(trace->memory, directory, nr_pages);
	return err;
}

static struct op_error *describe_host(struct trace *trace)
{
	xc_physinfo_t host = { 0 };
	unsigned vendor = 0;

	if (xc_physinfo(trace->control, &host) || !host.cpu_khz)
		return op_error_from_errno(errno, "cannot ask Xen for its CPUs");
	__get_cpuid_max(0, &vendor);
	trace->shared.nr_cpus = host.max_cpu_id + 1;
	trace->nr_online = host.nr_cpus;
	trace->shared.tsc_khz = host.cpu_khz;
	trace->shared.is_amd = vendor == signature_AMD_ebx || vendor == HYGON_SIGNATURE;
	return NULL;
}

struct op_error *op_xen_trace_open(struct op_xen_trace **ret)
{
	op_cleanup(op_xen_trace_closep) struct op_xen_trace *owner = NULL;
	struct xen_sysctl_tbuf_op info;

	OP_TRY(take_buffers(&owner));

	struct trace *trace = trace_of(owner);

	OP_TRY(describe_host(trace));
	OP_TRY(get_info(trace, &info));
	if (!read_mark(trace))
		OP_TRY(write_mark(trace, info.evt_mask));
	if (!info.buffer_mfn)
		OP_TRY(make_buffers(trace, &info));
	OP_TRY(op_xen_trace_stop(owner));
	OP_TRY(map_buffers(trace, &info));
	owner->lacks_buffers = owner->buffers.count < trace->nr_online;
	*ret = op_steal(owner);
	return NULL;
}

void op_xen_trace_close(struct op_xen_trace *shared)
{
	struct trace *trace = trace_of(shared);

	if (!trace)
		return;
	if (trace->is_marked && order(trace, XEN_SYSCTL_TBUFOP_disable) &&
	    set_mask(trace, trace->old_mask))
		unlink(OP_MARK_TRACE);
	op_vec_each(buffer, &shared->buffers)
		xenforeignmemory_unmap(trace->memory, buffer->memory, buffer->size / PAGE_BYTES);
	op_vec_free(&shared->buffers);
	if (trace->events)
		xenevtchn_close(trace->events);
	if (trace->memory)
		xenforeignmemory_close(trace->memory);
	if (trace->control)
		xc_interface_close(trace->control);
	free(trace);
}

struct op_error *op_xen_trace_start(struct op_xen_trace *shared, uint32_t mask)
{
	const struct trace *trace = trace_of(shared);
	op_autofree xc_cpumap_t cpus = xc_cpumap_alloc(trace->control);

	OP_TRY_ALLOC(cpus);
	for (uint32_t cpu = 0; cpu < shared->nr_cpus; cpu++)
		xc_cpumap_setcpu((int)cpu, cpus);
	if (xc_tbuf_set_cpu_mask(trace->control, cpus) || !set_mask(trace, mask) ||
	    !order(trace, XEN_SYSCTL_TBUFOP_enable))
		return op_error_from_errno(errno, "cannot switch Xen's tracing on");
	return NULL;
}

struct op_error *op_xen_trace_stop(struct op_xen_trace *shared)
{
	return order(trace_of(shared), XEN_SYSCTL_TBUFOP_disable)
		       ? NULL
		       : op_error_from_errno(errno, "cannot switch Xen's tracing off");
}

struct op_error *op_xen_trace_mask(struct op_xen_trace *shared, uint32_t *ret)
{
	struct xen_sysctl_tbuf_op info;

	OP_TRY(get_info(trace_of(shared), &info));
	*ret = info.evt_mask;
	return NULL;
}

void op_xen_trace_acknowledge(struct op_xen_trace *shared)
{
	xenevtchn_handle *events = trace_of(shared)->events;
	xenevtchn_port_or_error_t port = xenevtchn_pending(events);

	if (port >= 0)
		xenevtchn_unmask(events, port);
}

/* A domain answers only for the scheduler of its own pool. */
bool op_xen_trace_caps_by_pausing(struct op_xen_trace *shared, uint32_t domain)
{
	struct xen_domctl_sched_credit credit;

	return !xc_sched_credit_domain_get(trace_of(shared)->control, domain, &credit) &&
	       credit.cap;
}

struct op_error *op_xen_trace_recover(const struct op_notifier *notifier)
{
	op_cleanup(op_xen_trace_closep) struct op_xen_trace *owner = NULL;

	if (access(OP_MARK_TRACE, R_OK))
		return NULL;

	op_autoerror struct op_error *err = take_buffers(&owner);

	if (err)
		return err->code == OP_ERR_BUSY ? NULL : op_steal(err);
	if (!read_mark(trace_of(owner)))
		return NULL;
	OP_TRY(op_xen_trace_stop(owner));
	op_notify(notifier, OP_NOTICE, "Switched off the tracing that a killed profiler left on.");
	return NULL;
}

struct op_error *op_xen_trace_probe(struct op_buffer *detail)
{
	op_cleanup(op_xen_trace_closep) struct op_xen_trace *owner = NULL;
	struct xen_sysctl_tbuf_op info;

	OP_TRY(take_buffers(&owner));
	OP_TRY(get_info(trace_of(owner), &info));
	op_buffer_puts(detail, "--xen-trace records guests' exits and waits; ");
	if (info.buffer_mfn)
		op_buffer_puts(detail, "Xen has its buffers already");
	else
		op_buffer_printf(detail, "Xen will keep up to %d MB for each CPU until it reboots",
				 PAGES_PER_CPU * PAGE_BYTES >> 20);
	return NULL;
}
