UNIT_TESTS += tests/unit/top
tests_unit_top_SOURCES = tests/unit/top.c
tests_unit_top_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=op_names_build
tests_unit_top_LDADD = $(LINK_PP) $(CMOCKA_LIBS)

# By pattern, to leave node_modules behind.
EXTRA_DIST += tests/page/.npmrc tests/page/bench tests/page/lint tests/page/setup \
	$(wildcard $(srcdir)/tests/page/*.js $(srcdir)/tests/page/*.json $(srcdir)/tests/page/*.txt)

.PHONY: bench-page
bench-page: bin/opreport tests/cli/make-profile
	@$(srcdir)/tests/page/bench
