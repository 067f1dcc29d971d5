// SPDX-License-Identifier: GPL-3.0-or-later
/* What reports call images and domains, and which row they file an image under. */
#pragma once

#include "pp/symbols/guest.h"

enum op_domain_labels {
	OP_LABELS_CLASSIC, /* pvmlinux2-syms */
	OP_LABELS_ID,	   /* domain2-kernel */
	OP_LABELS_NAME,	   /* web01-kernel */
};

/* What reports call an image. Unescaped, and interned: equal labels are equal pointers. */
struct op_label {
	const char *brief;
	const char *full; /* with its path */
};

/* The two differ only inside a guest, which OProfile's layouts show as four images. */
struct op_image_labels {
	struct op_label row; /* in those layouts: papps2-syms */
	struct op_label own; /* nginx, and in full web01:/usr/sbin/nginx */
};

/* The labels of each image of @slice. The array is to be freed; its text lives in @strings. */
op_must_check struct op_error *op_labels_build(const struct op_slice *slice,
					       enum op_domain_labels style,
					       struct op_strings *strings,
					       struct op_image_labels **ret);

/* Appends its name; else the host's if it is the only system there; else "domainN". Unescaped. */
void op_put_domain_title(struct op_buffer *out, const struct op_slice *slice, uint32_t domain);

/* "user", "kernel", "xen" or "unknown". */
const char *op_mode_word(enum op_mode mode);

/* Which code counts towards the application that ran it. Zeroed, it follows the recording. */
struct op_grouping {
	bool chosen;	   /* @separate takes the place of the recording's */
	uint32_t separate; /* OP_SEPARATE_LIB and OP_SEPARATE_KERNEL */
	bool by_image;	   /* none does, not even anonymous code */
};

/* The application of @key if @grouping counts @image towards that, else @image. */
uint32_t op_owner_of(const struct op_slice *slice, struct op_grouping grouping,
		     const struct op_sample_key *key, uint32_t image);
