libdaemon_a_SOURCES += \
	daemon/unwind/cfi.c \
	daemon/unwind/cfi.h \
	daemon/unwind/machine.c \
	daemon/unwind/machine.h \
	daemon/unwind/screen.c \
	daemon/unwind/screen.h \
	daemon/unwind/unwind.c \
	daemon/unwind/unwind.h
