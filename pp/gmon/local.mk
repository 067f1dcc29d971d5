libpp_a_SOURCES += \
	pp/gmon/gmon.c \
	pp/gmon/gmon.h

bin_PROGRAMS += bin/opgprof
bin_opgprof_SOURCES = pp/tools/opgprof.c
bin_opgprof_LDADD = $(LINK_PP)
