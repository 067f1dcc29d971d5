# These need none of Xen's libraries, so they are built and tested everywhere.
libdaemon_a_SOURCES += \
	daemon/xen/active.h \
	daemon/xen/callers.c \
	daemon/xen/callers.h \
	daemon/xen/census.c \
	daemon/xen/census.h \
	daemon/xen/claim.h \
	daemon/xen/counters.h \
	daemon/xen/finder.h \
	daemon/xen/guest.h \
	daemon/xen/handshake.h \
	daemon/xen/hazards.c \
	daemon/xen/hazards.h \
	daemon/xen/hypercall.h \
	daemon/xen/hypervisor.h \
	daemon/xen/invite.h \
	daemon/xen/kernel_pool.c \
	daemon/xen/kernel_pool.h \
	daemon/xen/logger.h \
	daemon/xen/pace.c \
	daemon/xen/pace.h \
	daemon/xen/platform.c \
	daemon/xen/platform.h \
	daemon/xen/program.c \
	daemon/xen/program.h \
	daemon/xen/recover.h \
	daemon/xen/ring.c \
	daemon/xen/ring.h \
	daemon/xen/roster.h \
	daemon/xen/selection.c \
	daemon/xen/selection.h \
	daemon/xen/shim.h \
	daemon/xen/taps.h \
	daemon/xen/timer.h \
	daemon/xen/toolstack.h \
	daemon/xen/xen.h \
	daemon/xen/xen_symbols.h \
	daemon/xen/xenoprof.h \
	daemon/xen/xenstore.h

if HAVE_XEN
libdaemon_a_SOURCES += \
	daemon/xen/active.c \
	daemon/xen/check.c \
	daemon/xen/claim.c \
	daemon/xen/counters.c \
	daemon/xen/domctl.c \
	daemon/xen/domctl.h \
	daemon/xen/finder.c \
	daemon/xen/guest.c \
	daemon/xen/hypercall.c \
	daemon/xen/hypervisor.c \
	daemon/xen/invite.c \
	daemon/xen/logger.c \
	daemon/xen/plan.c \
	daemon/xen/recover.c \
	daemon/xen/roster.c \
	daemon/xen/taps.c \
	daemon/xen/timer.c \
	daemon/xen/toolstack.c \
	daemon/xen/xen_symbols.c \
	daemon/xen/xenoprof.c \
	daemon/xen/xenstore.c
else
libdaemon_a_SOURCES += \
	daemon/xen/absent.c
endif
