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
		{ OP_DEMANGLE_NORMAL, "camlWork__hot_loop_87", "Work.hot_loop_87" },
		{ OP_DEMANGLE_NORMAL, "camlWork.hot_loop_87", "Work.hot_loop_87" },
		{ OP_DEMANGLE_NORMAL, "camlWork$add_87", "Work.add_87" },
		{ OP_DEMANGLE_NORMAL, "camlWork__entry", "Work.entry" },
		{ OP_DEMANGLE_NORMAL, "camlWork.entry", "Work.entry" },
		{ OP_DEMANGLE_NORMAL, "camlWork.run_3@plt", "Work.run_3@plt" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__List__map_1", "Stdlib.List.map_1" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__List.map_1", "Stdlib.List.map_1" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__List$map_1", "Stdlib.List.map_1" },
		{ OP_DEMANGLE_NORMAL, "camlDune__exe__Main__run_5", "Dune.exe.Main.run_5" },
		{ OP_DEMANGLE_NORMAL, "camlDune__exe__Main.run_5", "Dune.exe.Main.run_5" },
		{ OP_DEMANGLE_NORMAL, "camlPack.Inner.run_5", "Pack.Inner.run_5" },
		{ OP_DEMANGLE_NORMAL, "camlPack$Inner$run_5", "Pack.Inner.run_5" },
		{ OP_DEMANGLE_NORMAL, "camlAst__module__16", "Ast.module__16" },
		{ OP_DEMANGLE_NORMAL, "camlAst.module__16", "Ast.module__16" },
		{ OP_DEMANGLE_NORMAL, "camlAst___hidden_16", "Ast._hidden_16" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__$40_92", "Stdlib.@_92" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__Bytes.$2b$2b_31", "Stdlib.Bytes.++_31" },
		{ OP_DEMANGLE_NORMAL, "camlStdlib__Bytes$$$2b$$2b_31", "Stdlib.Bytes.++_31" },
		{ OP_DEMANGLE_NORMAL, "camlDiff__let$2a_8", "Diff.let*_8" },
		{ OP_DEMANGLE_NORMAL, "camlA$27__f$27_8", "A'.f'_8" },
		{ OP_DEMANGLE_NORMAL, "camlCaf$c3$a9.f_1", "Café.f_1" },
		{ OP_DEMANGLE_NORMAL, "camlA__anon_fn$5ba$2eml$3a3$5d_7", "A.anon_fn[a.ml:3]_7" },
		{ OP_DEMANGLE_NORMAL, "camlA__f$00$zz$4", "A.f$00$zz$4" },
		{ OP_DEMANGLE_NORMAL, "caml", "caml" },
		{ OP_DEMANGLE_NORMAL, "caml_alloc_small", "caml_alloc_small" },
		{ OP_DEMANGLE_NORMAL, "caml_system__code_begin", "caml_system__code_begin" },
		{ OP_DEMANGLE_NORMAL, "camlidl__alloc_1", "camlidl__alloc_1" },
		{ OP_DEMANGLE_NORMAL, "camlLookup", "camlLookup" },
		{ OP_DEMANGLE_NORMAL, "camlLookup_table_2", "camlLookup_table_2" },
		{ OP_DEMANGLE_NORMAL, "camlLookup__", "camlLookup__" },
		{ OP_DEMANGLE_NORMAL, "camlInit.cold", "camlInit.cold" },
		{ OP_DEMANGLE_NORMAL, "camlInit.part.0", "camlInit.part.0" },
		{ OP_DEMANGLE_NORMAL, "camlInit.lto_priv.0", "camlInit.lto_priv.0" },
		{ OP_DEMANGLE_NORMAL, "Lapp/Work;run(I)V", "void app.Work.run(int)" },
		{ OP_DEMANGLE_NORMAL, "LA;f()Z", "boolean A.f()" },
		{ OP_DEMANGLE_NORMAL, "LA$B;<init>(BCDFJSZ)V",
		  "void A$B.<init>(byte, char, double, float, long, short, boolean)" },
		{ OP_DEMANGLE_NORMAL, "La/B;f([[ILa/C;[La/D;)[La/E;",
		  "a.E[] a.B.f(int[][], a.C, a.D[])" },
		{ OP_DEMANGLE_NORMAL, "LA;f()V~2", "void A.f()~2" },
		{ OP_DEMANGLE_NORMAL, "LA;f()I#1%40", "int A.f()#1%40" },
		{ OP_DEMANGLE_NORMAL, "Lookup", "Lookup" },
		{ OP_DEMANGLE_NORMAL, "LA;::f", "LA;::f" },
		{ OP_DEMANGLE_NORMAL, "LA;f(V)V", "LA;f(V)V" },
		{ OP_DEMANGLE_NORMAL, "LA;f(I", "LA;f(I" },
		{ OP_DEMANGLE_NORMAL, "LA;f(I)", "LA;f(I)" },
		{ OP_DEMANGLE_NORMAL, "LA;f([)V", "LA;f([)V" },
		{ OP_DEMANGLE_NORMAL, "LA;f()Vx", "LA;f()Vx" },
		{ OP_DEMANGLE_NORMAL, "L;f()V", "L;f()V" },
		{ OP_DEMANGLE_NONE, "camlA.f_1", "camlA.f_1" },
		{ OP_DEMANGLE_NONE, "LA;f()V", "LA;f()V" },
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
