libpp_a_SOURCES += \
	pp/archive/archive.h \
	pp/archive/excerpt.c \
	pp/archive/excerpt.h \
	pp/archive/plan.c \
	pp/archive/selection.c \
	pp/archive/selection.h \
	pp/archive/write.c

bin_PROGRAMS += bin/oparchive
bin_oparchive_SOURCES = pp/tools/oparchive.c
bin_oparchive_LDADD = $(LINK_PP)
