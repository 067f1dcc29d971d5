UNIT_TESTS += tests/unit/census tests/unit/xenoprof tests/unit/xen-guests
tests_unit_census_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_xenoprof_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_xen_guests_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
