// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/frame_rules.h"

#include "daemon/inspect/linux_guest/stacks/callers.h"
#include "daemon/inspect/linux_guest/stacks/orc_tables.h"
#include "daemon/x86/calls.h"
#include "libop/image/tables.h"
#include "libutil/hash.h"

#define NR_SITES 4096
#define WORD_SIZE 8
#define STUB_SIZE 32

/* What has been read about one byte of code. Each costs pages that would soon be cold again. */
struct site {
	uint64_t address;
	uint64_t version; /* of its module; 0 in the kernel's own text */
	struct op_orc_rule rule;
	struct op_x86_call call; /* that ends with this byte */
	bool has_rule, has_call;
};

struct op_frame_rules {
	const struct op_linux_view *view;
	struct op_guest_modules *modules;
	uint64_t stubs; /* the page of calls to the hypervisor, in kernels that still have it */
	struct op_orc_tables orc;
	struct site sites[NR_SITES];
};

struct op_frame_rules *op_frame_rules_new(const struct op_linux_view *view,
					  struct op_guest_modules *modules)
{
	struct op_frame_rules *rules = calloc(1, sizeof(*rules));
	uint64_t offset;

	if (!rules)
		return NULL;
	rules->view = view;
	rules->modules = modules;
	if (op_symtab_address_of(view->kernel->symbols, "hypercall_page", &offset))
		rules->stubs = view->kernel->base + offset;
	return rules;
}

/* NULL for code that was generated, such as BPF's, and for what is no code. */
static struct site *find_site(struct op_frame_rules *rules, uint64_t address, uint64_t *ret_module)
{
	const struct op_kernel *kernel = rules->view->kernel;
	struct site *site = &rules->sites[op_hash(0, address) % NR_SITES];
	struct op_guest_module module = { 0 };

	if (address - kernel->base >= kernel->text_size &&
	    (address < OP_LINUX_MAP_START ||
	     !op_guest_modules_find(rules->modules, address, &module)))
		return NULL;
	if (site->address != address || site->version != module.version)
		*site = (struct site){ .address = address, .version = module.version };
	*ret_module = module.address;
	return site;
}

static struct op_x86_call call_before(struct op_frame_rules *rules, uint64_t address)
{
	uint8_t code[OP_X86_LONGEST_CALL];
	uint64_t module;
	struct site *site = find_site(rules, address - 1, &module);

	if (site && site->has_call)
		return site->call;
	if (address < OP_LINUX_MAP_START ||
	    op_guest_memory_read(rules->view->memory, address - sizeof(code), code, sizeof(code)) <
		    sizeof(code))
		return (struct op_x86_call){ 0 };
	if (!site)
		return op_x86_call_before(code);
	site->has_call = true;
	return site->call = op_x86_call_before(code);
}

bool op_frame_rules_is_return_address(struct op_frame_rules *rules, uint64_t address)
{
	const struct op_x86_call call = call_before(rules, address);

	return call.may_be_direct || call.may_be_indirect;
}

/* For a return address that lies @depth bytes above the stack pointer. */
static struct op_orc_rule frameless_rule(uint32_t depth)
{
	return (struct op_orc_rule){ OP_ORC_CALLED, .reg = OP_X86_SP,
				     .offset = (int16_t)(depth + WORD_SIZE) };
}

/* The hypervisor writes these stubs, so the kernel's tables do not know what they push. */
static struct op_orc_rule stub_rule(const struct op_linux_view *view, uint64_t ip)
{
	uint8_t code[STUB_SIZE];
	size_t size = op_guest_memory_read(view->memory, ip, code, STUB_SIZE - ip % STUB_SIZE);
	uint32_t depth;

	return op_x86_stub_depth(code, size, &depth) ? frameless_rule(depth)
						     : (struct op_orc_rule){ 0 };
}

enum callee {
	NO_CALL,
	THIS_FUNCTION,
	ANOTHER_FUNCTION,
	ANY_FUNCTION
};

static const struct op_symbol *function_at(const struct op_kernel *kernel, uint64_t address)
{
	return op_symtab_find(kernel->symbols, address - kernel->base);
}

/* Which function, compared with that at @ip, returns to the address that is stored at @slot. */
static enum callee callee_of(struct op_frame_rules *rules, const struct op_orc_kernel *stacks,
			     uint64_t slot, uint64_t ip)
{
	const struct op_kernel *kernel = rules->view->kernel;
	const struct op_symbol *running = function_at(kernel, ip);
	uint64_t address;

	op_orc_read_word(stacks, slot, &address);

	const struct op_x86_call call = call_before(rules, address);
	const struct op_symbol *target =
		call.may_be_direct ? function_at(kernel, address + call.distance) : NULL;

	if (!target)
		return call.may_be_direct || call.may_be_indirect ? ANY_FUNCTION : NO_CALL;
	if (op_is_indirect_thunk(target))
		return ANY_FUNCTION;
	return running && op_is_part_of(running, target) ? THIS_FUNCTION : ANOTHER_FUNCTION;
}

static struct op_orc_rule frame_pointer_rule(struct op_frame_rules *rules,
					     const struct op_orc_kernel *stacks,
					     const struct op_orc_frame *frame)
{
	const struct op_orc_rule none = { .kind = OP_ORC_NO_RULE };
	const struct op_orc_rule framed = { OP_ORC_CALLED, .reg = OP_X86_BP,
					    .offset = 2 * WORD_SIZE, .bp = OP_ORC_BP_FROM_END,
					    .bp_offset = -2 * WORD_SIZE };
	/* Entry code points one byte past the start of the registers that it has saved. */
	const struct op_orc_rule entered = { OP_ORC_ALL_SAVED, .reg = OP_X86_BP, .offset = -1 };
	const uint64_t *registers = frame->context.registers;
	const uint64_t ip = registers[OP_X86_IP], sp = registers[OP_X86_SP];
	const uint64_t bp = registers[OP_X86_BP];
	uint64_t top;

	if (!frame->was_interrupted)
		return bp & 1 ? entered : framed;

	/* A function that has no frame just now leaves its caller's in bp, which would skip that.
	 */
	op_orc_read_word(stacks, sp, &top);

	const uint32_t depth = top == bp ? WORD_SIZE : 0;
	const enum callee nearest = callee_of(rules, stacks, sp + depth, ip);

	if (nearest == THIS_FUNCTION)
		return frameless_rule(depth);
	if (nearest == ANY_FUNCTION || bp & 1)
		return none;
	return callee_of(rules, stacks, bp + WORD_SIZE, ip) == ANOTHER_FUNCTION ? none : framed;
}

struct op_orc_rule op_frame_rules_find(struct op_frame_rules *rules,
				       const struct op_orc_kernel *stacks,
				       const struct op_orc_frame *frame)
{
	const uint64_t address = frame->context.registers[OP_X86_IP] - !frame->was_interrupted;
	const bool is_stub = rules->stubs && address - rules->stubs < OP_GUEST_PAGE_SIZE;
	uint64_t module;

	if (!is_stub && !op_linux_has_orc(rules->view))
		return frame_pointer_rule(rules, stacks, frame);

	struct site *site = find_site(rules, address, &module);

	if (!site)
		return (struct op_orc_rule){ 0 };
	if (!site->has_rule) {
		site->rule =
			is_stub ? stub_rule(rules->view, address)
				: op_orc_tables_find(&rules->orc, rules->view, module, address);
		site->has_rule = !op_guest_memory_is_exhausted(rules->view->memory);
	}
	/* Some functions in assembly have no rules. Many of them have no frame either. */
	if (site->rule.kind == OP_ORC_NO_RULE && frame->was_interrupted && !is_stub &&
	    callee_of(rules, stacks, frame->context.registers[OP_X86_SP], address) == THIS_FUNCTION)
		return frameless_rule(0);
	return site->rule;
}
