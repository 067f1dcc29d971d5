# By pattern, to leave node_modules behind.
EXTRA_DIST += tests/page/.npmrc tests/page/bench tests/page/lint tests/page/machine.txt \
	tests/page/setup $(wildcard $(srcdir)/tests/page/*.js $(srcdir)/tests/page/*.json)

.PHONY: bench-page
bench-page: bin/opreport tests/cli/make-profile
	@$(srcdir)/tests/page/bench
