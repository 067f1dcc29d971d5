// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/guest_scene.h"

#include "libutil/clock.h"

void inspect(struct scene *scene)
{
	struct fake_linux *fake = scene->fake;

	op_guest_inspector_close(op_steal(scene->inspector));
	assert_ok(op_guest_inspector_open(&fake->guest, scene->kernel, &fake->layout,
					  fake->kernel_root, &scene->inspector));
	op_guest_inspector_set_sampled(scene->inspector, true);
	put(scene->replay, (struct op_record){ OP_RECORD_GUEST_KERNEL,
					       .kernel = { WEB, scene->kernel,
							   .inspector = op_guest_inspector_share(
								   scene->inspector) } });
}

/* In place of the clock, by which a guest would run out of allowance on a busy machine. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __wrap_clock_gettime(clockid_t clock, struct timespec *ret);
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __wrap_clock_gettime(clockid_t clock, struct timespec *ret)
{
	(void)clock;
	*ret = (struct timespec){ .tv_sec = 1 };
	return 0;
}

static int begin(void **state, enum op_domain_type type)
{
	struct scene *scene = calloc(1, sizeof(*scene));

	require(scene && !replay_setup((void **)&scene->replay));
	scene->fake = fake_linux_new(type);
	scene->kernel = make_kernel(KERNEL_BASE, (const char *[]){ "tcp_ack", NULL });
	scene->miner = fake_start_process(scene->fake, 40, "/tmp/miner");
	scene->nginx = fake_start_process(scene->fake, 50, "/usr//sbin/nginx");
	fake_switch_to(scene->fake, 0, &scene->miner);
	put(scene->replay,
	    (struct op_record){ OP_RECORD_DOMAIN,
				.domain = &(struct op_domain){ .id = WEB, .name = "web" } });
	inspect(scene);
	*state = scene;
	return 0;
}

int begin_pv(void **state)
{
	return begin(state, OP_DOMAIN_PV);
}

int begin_hvm(void **state)
{
	return begin(state, OP_DOMAIN_HVM);
}

int end_scene(void **state)
{
	op_autofree struct scene *scene = *state;

	op_guest_inspector_close(scene->inspector);
	fake_linux_free(scene->fake);
	replay_teardown((void **)&scene->replay);
	op_kernel_free(scene->kernel);
	return 0;
}

void assert_tasks(const struct scene *scene, const char *expected)
{
	const struct op_slice *slice = scene->replay->slice;
	op_autobuffer struct op_buffer text = { 0 };

	op_vec_each(row, &slice->samples)
		op_buffer_printf(
			&text, "%d %s %s\n", (int)row->key.tgid,
			row->key.thread == OP_NONE ? "?" : op_slice_text(slice, row->key.thread),
			row->key.cgroup == OP_NONE ? "?" : op_slice_text(slice, row->key.cgroup));
	assert_string_equal(op_buffer_text(&text), expected);
}
