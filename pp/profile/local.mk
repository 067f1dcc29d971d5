libpp_a_SOURCES += \
	pp/profile/columns.h \
	pp/profile/labels.h \
	pp/profile/load.h \
	pp/profile/percent.h \
	pp/profile/profile.h \
	pp/profile/progress.h \
	pp/profile/request.h \
	pp/profile/spec.h \
	pp/profile/words.h
