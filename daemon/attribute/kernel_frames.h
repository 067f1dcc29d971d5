// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Frames outside a machine's processes: in its kernel, its modules, the hypervisor, and the buckets
 * for what cannot be told apart. The machine has its position in the slice, and a frame is to be
 * used before the next record.
 */
#pragma once

#include "daemon/attribute/state.h"

/* The frame of @sample at @address. @mode is the user's only in an opaque machine. */
struct op_draft_frame op_system_frame(const struct op_attributor *attributor,
				      const struct op_placing *sample, enum op_mode mode,
				      uint64_t address);
/* The name that --image knows such a frame's image by, in the sample's own mode. */
const char *op_system_image_name(const struct op_attributor *attributor,
				 const struct op_placing *sample, uint64_t address);

/* For a sample whose address is not to be believed. */
struct op_draft_frame op_stale_frame(const struct op_output *output,
				     const struct op_placing *sample);
/* For a sample that lacks one. */
struct op_draft_frame op_addressless_frame(const struct op_output *output,
					   struct op_machine *machine);
/* For a sample with OP_SAMPLE_SHIM, which is in the shim unless its @mode is unknown. */
struct op_draft_frame op_shim_frame(const struct op_output *output, struct op_machine *machine,
				    enum op_mode mode);
/* For a sample in a guest of KVM, and the name that --image knows its image by. */
struct op_draft_frame op_kvm_guest_frame(const struct op_output *output,
					 const struct op_placing *sample);
const char *op_kvm_guest_image_name(enum op_mode mode);

/* For what cannot be placed among a guest's programs, if @mode is the user's, or its modules. */
struct op_draft_frame op_bucket_frame(const struct op_output *output,
				      const struct op_placing *sample, enum op_mode mode);
/* Stands in a stack for one or more callers that could not be found. */
struct op_draft_frame op_gap_frame(const struct op_output *output, struct op_machine *machine);
