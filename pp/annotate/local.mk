libpp_a_SOURCES += \
	pp/annotate/annotate.h \
	pp/annotate/assembly.c \
	pp/annotate/disassemble.c \
	pp/annotate/disassemble.h \
	pp/annotate/interleave.c \
	pp/annotate/interleave.h \
	pp/annotate/listing.c \
	pp/annotate/listing.h \
	pp/annotate/source.c \
	pp/annotate/source_file.c \
	pp/annotate/source_file.h

bin_PROGRAMS += bin/opannotate
bin_opannotate_SOURCES = pp/tools/opannotate.c
bin_opannotate_LDADD = $(LINK_PP)
