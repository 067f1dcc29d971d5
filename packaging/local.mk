EXTRA_DIST += bootstrap debian packaging/domprof.service.in

dist_pkglibexec_SCRIPTS += packaging/domprof-service

# systemd looks under lib/ whatever libdir is.
systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = packaging/domprof.service
CLEANFILES += packaging/domprof.service

packaging/domprof.service: packaging/domprof.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && sed -e 's|@bindir[@]|$(bindir)|' \
		-e 's|@pkglibexecdir[@]|$(pkglibexecdir)|' -e 's|@sysconfdir[@]|$(sysconfdir)|' \
		$(srcdir)/packaging/domprof.service.in >$@

# bash-completion loads a file by the name of the command.
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = packaging/domprof.bash
COMPLETED = $(notdir $(bin_PROGRAMS) $(bin_SCRIPTS))

install-data-hook:
	for command in $(COMPLETED); do \
		ln -sf domprof.bash "$(DESTDIR)$(completiondir)/$$command" || exit; \
	done

uninstall-hook:
	for command in $(COMPLETED); do rm -f "$(DESTDIR)$(completiondir)/$$command"; done
