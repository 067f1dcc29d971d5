UNIT_TESTS += tests/unit/perf_plan tests/unit/perf_records tests/unit/perf_tracking
tests_unit_perf_plan_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_perf_plan_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=op_perf_open_event,--wrap=op_perf_read
tests_unit_perf_records_SOURCES = tests/unit/perf_records.c tests/unit/perf_rings.c
tests_unit_perf_records_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_perf_tracking_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/perf_reserve
tests_unit_perf_reserve_SOURCES = tests/unit/perf_reserve.c tests/unit/perf_rings.c
tests_unit_perf_reserve_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/source_order
tests_unit_source_order_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/scribe
tests_unit_scribe_SOURCES = tests/unit/scribe.c tests/unit/random_slice.c
tests_unit_scribe_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_scribe_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=op_writer_sync

UNIT_TESTS += tests/unit/waits
tests_unit_waits_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/perf_periods tests/unit/perf_intake tests/unit/perf_account
tests_unit_perf_periods_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_perf_intake_SOURCES = tests/unit/perf_intake.c tests/unit/perf_rings.c
tests_unit_perf_intake_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_perf_intake_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=op_perf_read
tests_unit_perf_account_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
