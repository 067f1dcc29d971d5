// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/reason.h"

static void add_reason(struct op_buffer *out, const char *text)
{
	op_buffer_printf(out, "%s%s", out->size ? "; and " : "", text);
}

static const char *what_is_lacking(const struct op_jit_log *log, enum op_jit_format format)
{
	if (log->is_behind)
		return "takes so long to read that the recorder had not reached its end; "
		       "record for longer";
	if (log->dump.has_skipped)
		return "is damaged in places, as when a forked child writes to it too; have the "
		       "runtime write a map instead";
	if (log->history.gap_ns)
		return "is too large to be kept whole, so its oldest names are missing; record a "
		       "younger process, or fewer at once";
	if (log->history.codes.count)
		return "has no name for these addresses at the time of the samples; the runtime "
		       "may leave such code out, have freed it before it wrote the file, or not "
		       "have written it out yet";
	if (format == OP_JIT_MAP && log->size)
		return "has no line of the form START SIZE NAME, in hex";
	return "names nothing yet; a runtime that buffers it writes it out when it exits, so "
	       "record until then";
}

static void explain_files(const struct op_jit_runtime *runtime, struct op_buffer *out)
{
	const struct op_jit_files *files = runtime->files;

	for (int format = 0; format < OP_NR_JIT_FORMATS; format++) {
		const struct op_jit_file *file = &files->of[format];

		if (file->refusal) {
			add_reason(out, file->refusal);
		} else if (format == OP_JIT_MAP && runtime->is_jvm &&
			   file->log.history.codes.count && !file->log.history.gap_ns) {
			add_reason(out, op_jit_files_name(files, format).text);
			op_buffer_printf(
				out,
				" lacks what the JVM had freed when it wrote it, or compiled "
				"afterwards; run \"jcmd %u Compiler.perfmap\" now and then, "
				"and just before the recording ends",
				files->process.pid);
		} else if (file->log.written.latest_ns || file->handle >= 0) {
			add_reason(out, op_jit_files_name(files, format).text);
			op_buffer_printf(out, " %s", what_is_lacking(&file->log, format));
		}
	}
	if (!out->size && files->writes_map_at_exit)
		op_buffer_printf(
			out,
			"this JVM writes its JIT map as it exits, and it was still running "
			"or had been killed; record until it exits, or run \"jcmd %u "
			"Compiler.perfmap\" before the recording ends",
			files->process.pid);
}

static bool has_forgotten_names(const struct op_jit_files *files)
{
	return files->of[OP_JIT_DUMP].log.history.gap_ns ||
	       files->of[OP_JIT_MAP].log.history.gap_ns;
}

void op_jit_explain(const struct op_jit_runtime *runtime, struct op_buffer *out)
{
	if (runtime->is_cut_off) {
		add_reason(out, "the process's JIT map was not read, because a file system did not "
				"answer; record again when it does");
		return;
	}

	if (runtime->is_put_off) {
		add_reason(out, op_share_excess(runtime->share, OP_POOL_JIT_READING).text);
		return;
	}
	for (int resource = 0; resource < OP_NR_RESOURCES; resource++)
		if (runtime->exceeded & 1U << resource)
			add_reason(out, op_share_excess(runtime->share, resource).text);

	/* Forgotten names leave doubt too, without any address having been reused. */
	bool is_reuse = runtime->has_doubt && !has_forgotten_names(runtime->files);
	bool is_lack = runtime->has_unknown || (runtime->has_doubt && !is_reuse);

	for (const struct op_jit_runtime *whose = runtime; is_lack && whose && !out->size;
	     whose = whose->forker)
		explain_files(whose, out);
	if (runtime->has_too_many_unknown && op_jit_runtime_has_names(runtime))
		add_reason(out, "more addresses waited for their names than the recorder keeps; "
				"have the runtime write its map sooner");
	if (is_reuse)
		add_reason(out, "the runtime reused addresses around the time of the samples, so "
				"their function is in doubt; a jitdump that is written without a "
				"buffer tells which it was");
}
