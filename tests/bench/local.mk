# `make check` builds both and runs replay at a small size, so that they cannot rot.
check_PROGRAMS += tests/bench/measure tests/bench/replay
tests_bench_replay_SOURCES = tests/bench/replay.c tests/unit/perf_rings.c tests/unit/perf_rings.h
tests_bench_replay_LDADD = $(LINK_DAEMON)
EXTRA_DIST += tests/bench/bench $(wildcard $(srcdir)/tests/bench/benchlib/*.py) tests/bench/work

# `make bench BENCH='--seconds=3 --rounds=1 versus'` passes arguments on; see tests/bench/bench --help.
.PHONY: bench
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/bench/measure tests/bench/replay
	@python3 -B $(srcdir)/tests/bench/bench --build=$(abs_builddir) $(BENCH)
	@test -n '$(BENCH)' || $(MAKE) -s bench-page
