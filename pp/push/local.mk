libpp_a_SOURCES += \
	pp/push/history.c \
	pp/push/history.h \
	pp/push/outbox.c \
	pp/push/outbox.h \
	pp/push/parts.c \
	pp/push/parts.h \
	pp/push/push.c \
	pp/push/push.h \
	pp/push/server.c \
	pp/push/server.h \
	pp/push/settings.c \
	pp/push/settings.h

bin_PROGRAMS += bin/domprof-push
bin_domprof_push_SOURCES = pp/push/main.c
bin_domprof_push_CPPFLAGS = $(AM_CPPFLAGS) -DOP_PUSH_SETTINGS='"$(sysconfdir)/default/domprof-push"'
bin_domprof_push_LDADD = $(LINK_PP)

# It holds a path below the prefix.
$(bin_domprof_push_OBJECTS): Makefile
