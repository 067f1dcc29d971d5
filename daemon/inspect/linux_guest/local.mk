libdaemon_a_SOURCES += \
	daemon/inspect/linux_guest/callers.c \
	daemon/inspect/linux_guest/callers.h \
	daemon/inspect/linux_guest/frames.c \
	daemon/inspect/linux_guest/frames.h \
	daemon/inspect/linux_guest/guest_kernel.c \
	daemon/inspect/linux_guest/guest_kernel.h \
	daemon/inspect/linux_guest/inspector.c \
	daemon/inspect/linux_guest/inspector.h \
	daemon/inspect/linux_guest/kernel.c \
	daemon/inspect/linux_guest/kernel.h \
	daemon/inspect/linux_guest/kernel_pool.c \
	daemon/inspect/linux_guest/kernel_pool.h \
	daemon/inspect/linux_guest/search.c \
	daemon/inspect/linux_guest/search.h \
	daemon/inspect/linux_guest/symbol_worker.c \
	daemon/inspect/linux_guest/symbol_worker.h
