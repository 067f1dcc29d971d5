libpp_a_SOURCES += \
	pp/report/amounts.c \
	pp/report/amounts.h \
	pp/report/by.c \
	pp/report/by_table.c \
	pp/report/by_table.h \
	pp/report/cells.c \
	pp/report/cells.h \
	pp/report/csv.c \
	pp/report/csv.h \
	pp/report/domains.c \
	pp/report/explain.c \
	pp/report/explain.h \
	pp/report/graph.c \
	pp/report/graph.h \
	pp/report/images.c \
	pp/report/options.c \
	pp/report/options.h \
	pp/report/order.c \
	pp/report/order.h \
	pp/report/report.h \
	pp/report/symbols.c \
	pp/report/table.c \
	pp/report/table.h \
	pp/report/xml.c \
	pp/report/xml.h \
	pp/report/xml_head.c \
	pp/report/xml_tables.c

bin_PROGRAMS += bin/opreport
bin_opreport_SOURCES = pp/tools/opreport.c
bin_opreport_LDADD = $(LINK_PP)
