libdaemon_a_SOURCES += \
	daemon/unwind/cfi.c \
	daemon/unwind/cfi.h \
	daemon/unwind/cfi_check.c \
	daemon/unwind/cfi_check.h \
	daemon/unwind/expression.c \
	daemon/unwind/expression.h \
	daemon/unwind/orc.c \
	daemon/unwind/orc.h \
	daemon/unwind/unwind.c \
	daemon/unwind/unwind.h

libdaemon_a_SOURCES += daemon/x86/registers.c daemon/x86/registers.h
