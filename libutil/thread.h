// SPDX-License-Identifier: GPL-3.0-or-later
/* The one way to start a thread. */
#pragma once

#include <pthread.h>

/* As pthread_create(), for a thread that takes no signals: those are for the main thread. */
int op_thread_start(void *(*run)(void *arg), void *arg, pthread_t *ret);
