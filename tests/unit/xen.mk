UNIT_TESTS += tests/unit/domain_table tests/unit/xenoprof tests/unit/xen-guests
tests_unit_domain_table_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_xenoprof_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_xen_guests_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
