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
