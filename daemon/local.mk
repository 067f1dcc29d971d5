libdaemon_a_SOURCES += \
	daemon/record.h \
	daemon/recorder.c \
	daemon/recorder.h \
	daemon/slicer.c \
	daemon/slicer.h \
	daemon/source.h \
	daemon/sources.c \
	daemon/sources.h \
	daemon/status.c \
	daemon/status.h \
	daemon/target.h

bin_PROGRAMS += bin/operf
bin_operf_SOURCES = \
	daemon/operf/child.c \
	daemon/operf/child.h \
	daemon/operf/main.c \
	daemon/operf/options.c \
	daemon/operf/options.h \
	daemon/operf/watch.c \
	daemon/operf/watch.h
bin_operf_LDADD = $(LINK_DAEMON)
