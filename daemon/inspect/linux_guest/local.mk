libdaemon_a_SOURCES += \
	daemon/inspect/linux_guest/callers.c \
	daemon/inspect/linux_guest/callers.h \
	daemon/inspect/linux_guest/files.h \
	daemon/inspect/linux_guest/frames.c \
	daemon/inspect/linux_guest/frames.h \
	daemon/inspect/linux_guest/guest_kernel.c \
	daemon/inspect/linux_guest/guest_kernel.h \
	daemon/inspect/linux_guest/guests.c \
	daemon/inspect/linux_guest/guests.h \
	daemon/inspect/linux_guest/kernel.c \
	daemon/inspect/linux_guest/kernel.h \
	daemon/inspect/linux_guest/kernel_pool.c \
	daemon/inspect/linux_guest/kernel_pool.h \
	daemon/inspect/linux_guest/layout.h \
	daemon/inspect/linux_guest/memory.h \
	daemon/inspect/linux_guest/modules.h \
	daemon/inspect/linux_guest/search.c \
	daemon/inspect/linux_guest/search.h \
	daemon/inspect/linux_guest/stacks.h \
	daemon/inspect/linux_guest/symbol_worker.c \
	daemon/inspect/linux_guest/symbol_worker.h \
	daemon/inspect/linux_guest/view.h
