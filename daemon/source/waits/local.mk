libdaemon_a_SOURCES += \
	daemon/source/waits/ledger.c \
	daemon/source/waits/ledger.h \
	daemon/source/waits/peek.c \
	daemon/source/waits/peek.h \
	daemon/source/waits/stop.c \
	daemon/source/waits/stop.h \
	daemon/source/waits/waits.c \
	daemon/source/waits/waits.h
