libdaemon_a_SOURCES += \
	daemon/xen/absent.c \
	daemon/xen/xen.h
