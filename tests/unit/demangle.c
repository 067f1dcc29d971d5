// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/demangle.h"

#include "tests/unit/unit.h"

static void names_are_readable(void **state)
{
	static const struct {
		enum op_demangle style;
		const char *raw, *expected;
	} cases[] = {
		{ OP_DEMANGLE_NORMAL, "", "" },
		{ OP_DEMANGLE_NORMAL, "i", "i" },
		{ OP_DEMANGLE_NORMAL, "_Z", "_Z" },
		{ OP_DEMANGLE_NORMAL, "_Dispatch", "_Dispatch" },
		{ OP_DEMANGLE_NORMAL, "work.cold", "work.cold" },
		{ OP_DEMANGLE_NORMAL, "read@@GLIBC_2.2.5", "read@@GLIBC_2.2.5" },
		{ OP_DEMANGLE_NORMAL, "_Z4worki", "work(int)" },
		{ OP_DEMANGLE_NONE, "_Z4worki", "_Z4worki" },
		{ OP_DEMANGLE_NORMAL, "_Z4worki@plt", "work(int)@plt" },
		{ OP_DEMANGLE_NORMAL, "_Z4worki@@V1", "work(int)@@V1" },
		{ OP_DEMANGLE_NORMAL, "_Z4worki.isra.0", "work(int) [clone .isra.0]" },
		{ OP_DEMANGLE_NORMAL, "_ZN3app4work17h0123456789abcdefE.llvm.12", "app::work" },
		{ OP_DEMANGLE_NORMAL, "_RNvCs1234_3app4work.llvm.12", "app::work" },
		{ OP_DEMANGLE_NORMAL, "_D3app4workFiZv", "app.work(int)" },
		{ OP_DEMANGLE_SMART, "_Z1fSt3mapIiiSt4lessIiESaISt4pairIKiiEEE",
		  "f(std::map<int, int>)" },
		{ OP_DEMANGLE_SMART, "_Z1fSt3mapIiiSt7greaterIiESaISt4pairIKiiEEE",
		  "f(std::map<int, int, std::greater<int>>)" },
		{ OP_DEMANGLE_SMART, "_Z1fiRKSaIcE", "f(int, std::allocator<char> const&)" },
		{ OP_DEMANGLE_SMART, "_ZlsiRKSaIcE",
		  "operator<<(int, std::allocator<char> const&)" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_autobuffer struct op_buffer name = { 0 };

		op_demangle(&name, cases[i].raw, cases[i].style);
		assert_string_equal(op_buffer_text(&name), cases[i].expected);
	}
}

/* Each parameter is a pair of the one before, so the last would take a terabyte to write. */
static void an_endless_name_stays_raw(void **state)
{
	op_autobuffer struct op_buffer raw = { 0 }, name = { 0 };

	(void)state;
	op_buffer_puts(&raw, "_Z1f1pIiiE");
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		op_buffer_printf(&raw, "S_IS%c_S%c_E", *id, *id);
	op_demangle(&name, op_buffer_text(&raw), OP_DEMANGLE_NORMAL);
	assert_string_equal(op_buffer_text(&name), op_buffer_text(&raw));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_readable),
		cmocka_unit_test(an_endless_name_stays_raw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
