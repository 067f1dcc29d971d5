libdaemon_a_SOURCES += \
	daemon/guest/frames.c \
	daemon/guest/linux.c \
	daemon/guest/linux.h \
	daemon/guest/memory.c \
	daemon/guest/memory.h \
	daemon/guest/walker.h
