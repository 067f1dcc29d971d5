libpp_a_SOURCES += \
	pp/symbols/addresses.c \
	pp/symbols/addresses.h \
	pp/symbols/binutils.c \
	pp/symbols/binutils.h \
	pp/symbols/debuginfod.c \
	pp/symbols/debuginfod.h \
	pp/symbols/demangle.c \
	pp/symbols/demangle.h \
	pp/symbols/functions.c \
	pp/symbols/functions.h \
	pp/symbols/matcher.c \
	pp/symbols/matcher.h \
	pp/symbols/minidebug.c \
	pp/symbols/minidebug.h \
	pp/symbols/names.c \
	pp/symbols/names.h \
	pp/symbols/object.c \
	pp/symbols/object.h \
	pp/symbols/plt.c \
	pp/symbols/plt.h \
	pp/symbols/problem.h \
	pp/symbols/search.c \
	pp/symbols/search.h \
	pp/symbols/vdso.c \
	pp/symbols/vdso.h
