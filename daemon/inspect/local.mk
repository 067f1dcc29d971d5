libdaemon_a_SOURCES += \
	daemon/inspect/share_calls.c \
	daemon/inspect/share_calls.h
