# Every page here is installed and shipped, with no listing.
EXTRA_DIST += doc
man1_MANS = $(wildcard $(srcdir)/doc/man/*.1)
doc_DATA = $(wildcard $(srcdir)/README.md $(srcdir)/doc/*.md $(srcdir)/doc/*.png)
