// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/* For Xen's libraries, which would otherwise print. Their errno tells us enough. */
struct xentoollog_logger *op_xen_silent_logger(void);
