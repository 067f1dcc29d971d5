libpp_a_SOURCES += \
	pp/top/board.c \
	pp/top/board.h \
	pp/top/cell.c \
	pp/top/cell.h \
	pp/top/feed.c \
	pp/top/feed.h \
	pp/top/name_cache.c \
	pp/top/name_cache.h \
	pp/top/own_daemon.c \
	pp/top/own_daemon.h \
	pp/top/print.c \
	pp/top/screen.c \
	pp/top/top.h \
	pp/top/view.c \
	pp/top/view.h

bin_PROGRAMS += bin/optop
bin_optop_SOURCES = pp/tools/optop.c
bin_optop_LDADD = $(LINK_PP) $(CURSES_LIBS)
