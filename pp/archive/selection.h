// SPDX-License-Identifier: GPL-3.0-or-later
/* Writes the selected samples of stored profiles into an archive, in place of their segments. */
#pragma once

#include "pp/archive/archive.h"
#include "pp/profile/request.h"

/* Whether the specification of @request selects less than whole profiles. */
bool op_archive_is_selective(const struct op_request *request);

/* For the loaded @request, after op_archive_write() has made @folder. */
op_must_check struct op_error *op_archive_write_selection(const struct op_archive *archive,
							  struct op_request *request,
							  const char *folder);
