libpp_a_SOURCES += \
	pp/export/digest.c \
	pp/export/digest.h \
	pp/export/digest_json.c \
	pp/export/digest_json.h \
	pp/export/export.h \
	pp/export/fold.c \
	pp/export/fold.h \
	pp/export/folded.c \
	pp/export/gzip.c \
	pp/export/gzip.h \
	pp/export/html.c \
	pp/export/json.c \
	pp/export/json_summary.c \
	pp/export/json_summary.h \
	pp/export/json_text.c \
	pp/export/json_text.h \
	pp/export/lines.c \
	pp/export/lines.h \
	pp/export/page.h \
	pp/export/pprof.c \
	pp/export/pprof_fields.h \
	pp/export/protobuf.h \
	pp/export/walk.c \
	pp/export/walk.h
nodist_libpp_a_SOURCES = pp/export/page.c

# The template, the styles, and each module after those that it imports.
PAGE_FILES = \
	$(srcdir)/pp/export/page/page.html \
	$(srcdir)/pp/export/page/theme.css \
	$(srcdir)/pp/export/page/layout.css \
	$(srcdir)/pp/export/page/views.css \
	$(srcdir)/pp/export/page/text.js \
	$(srcdir)/pp/export/page/dom.js \
	$(srcdir)/pp/export/page/memo.js \
	$(srcdir)/pp/export/page/marks.js \
	$(srcdir)/pp/export/page/address.js \
	$(srcdir)/pp/export/page/source.js \
	$(srcdir)/pp/export/page/model.js \
	$(srcdir)/pp/export/page/tree.js \
	$(srcdir)/pp/export/page/search.js \
	$(srcdir)/pp/export/page/tour.js \
	$(srcdir)/pp/export/page/axis.js \
	$(srcdir)/pp/export/page/flame.js \
	$(srcdir)/pp/export/page/details.js \
	$(srcdir)/pp/export/page/table.js \
	$(srcdir)/pp/export/page/columns.js \
	$(srcdir)/pp/export/page/functions.js \
	$(srcdir)/pp/export/page/groups.js \
	$(srcdir)/pp/export/page/callers.js \
	$(srcdir)/pp/export/page/listing.js \
	$(srcdir)/pp/export/page/lanes.js \
	$(srcdir)/pp/export/page/ranges.js \
	$(srcdir)/pp/export/page/crumbs.js \
	$(srcdir)/pp/export/page/accounting.js \
	$(srcdir)/pp/export/page/header.js \
	$(srcdir)/pp/export/page/scene.js \
	$(srcdir)/pp/export/page/views.js \
	$(srcdir)/pp/export/page/page.js \
	$(srcdir)/pp/export/page/theme.js \
	$(srcdir)/pp/export/page/main.js

pp/export/page.c: $(srcdir)/pp/export/page/embed $(PAGE_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(srcdir)/pp/export/page/embed $(PAGE_FILES) >$@.new && mv $@.new $@

CLEANFILES += pp/export/page.c
EXTRA_DIST += pp/export/page
