libdaemon_a_SOURCES += \
	daemon/x86/calls.c \
	daemon/x86/calls.h \
	daemon/x86/paging.c \
	daemon/x86/paging.h \
	daemon/x86/require.h \
	daemon/x86/saved_registers.c \
	daemon/x86/saved_registers.h
