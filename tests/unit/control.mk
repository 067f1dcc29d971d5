UNIT_TESTS += tests/unit/events tests/unit/settings tests/unit/service
tests_unit_events_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
tests_unit_settings_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
tests_unit_service_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
