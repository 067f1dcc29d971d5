libdaemon_a_SOURCES += \
	daemon/service/check.c \
	daemon/service/check.h \
	daemon/service/detach.c \
	daemon/service/detach.h \
	daemon/service/log.c \
	daemon/service/log.h \
	daemon/service/removals.c \
	daemon/service/removals.h \
	daemon/service/requests.c \
	daemon/service/requests.h \
	daemon/service/server.c \
	daemon/service/server.h \
	daemon/service/service.c \
	daemon/service/service.h

bin_PROGRAMS += bin/oprofiled
bin_oprofiled_SOURCES = daemon/service/oprofiled.c
bin_oprofiled_LDADD = $(LINK_DAEMON)
