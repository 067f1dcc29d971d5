// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * moved-text HOW [LIBRARY]: replaces code with anonymous memory, says so, and runs that.
 * The code is the program's own, or the function "work" of the library.
 */
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/spend.h"

#define PAGE 4096
#define ANY_USE (PROT_READ | PROT_WRITE | PROT_EXEC)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

typedef void work_function(double seconds);

/* The segment that holds @function. */
struct text {
	work_function *function;
	char *start;
	size_t size;
};

__attribute__((noinline)) static void work(double seconds)
{
	spend(seconds);
}

static int find_segment(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct text *text = arg;

	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD ||
		    (uintptr_t)text->function - start >= segment->p_memsz)
			continue;
		text->start = (char *)(start / PAGE * PAGE);
		text->size = (start % PAGE + segment->p_memsz + PAGE - 1) / PAGE * PAGE;
	}
	return 0;
}

static void *checked(void *memory)
{
	if (memory == MAP_FAILED)
		err(1, "cannot map memory");
	return memory;
}

static void *copy_of(const struct text *text)
{
	return memcpy(checked(mmap(NULL, text->size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0)),
		      text->start, text->size);
}

static void map_over(const struct text *text, const void *bytes)
{
	checked(mmap(text->start, text->size, ANY_USE, ANONYMOUS | MAP_FIXED, -1, 0));
	memcpy(text->start, bytes, text->size);
}

static void move_over(const struct text *text, void *bytes)
{
	mprotect(bytes, text->size, PROT_READ | PROT_EXEC);
	checked(mremap(bytes, text->size, text->size, MREMAP_MAYMOVE | MREMAP_FIXED, text->start));
}

static void map_file_over(const struct text *text, const void *bytes)
{
	int fd = memfd_create("text", 0);

	if (write(fd, bytes, text->size) != (ssize_t)text->size)
		err(1, "cannot write to a memfd");
	checked(mmap(text->start, text->size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
		     0));
}

/* In the pages at @bytes, makes the function an x86 jump to itself. */
static void *with_other_code(const struct text *text, char *bytes)
{
	static const unsigned char jump[] = { 0xeb, 0xfe };

	memcpy(bytes + ((char *)text->function - text->start), jump, sizeof(jump));
	return bytes;
}

static void work_in_children(const struct text *text)
{
	for (;; wait(NULL))
		if (!fork()) {
			text->function(0.01);
			_exit(0);
		}
}

static void *work_for_a_while(void *function)
{
	((work_function *)function)(0.4);
	raise(SIGSTOP);
	return NULL;
}

/* The main thread ends before the recorder has read its samples. */
static void hand_over(const struct text *text)
{
	pthread_t thread;

	text->function(0.003);
	pthread_create(&thread, NULL, work_for_a_while, text->function);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
	struct text text = { .function =
				     argc > 2 ? (work_function *)dlsym(library, "work") : work };

	dl_iterate_phdr(find_segment, &text);
	if (!text.size)
		errx(1, "there is no function to move");

	void *copy = copy_of(&text);

	if (library && !strncmp(how, "other-", strlen("other-"))) {
		with_other_code(&text, copy);
		dlclose(library);
		how += strlen("other-");
	}
	if (!strcmp(how, "mremap"))
		move_over(&text, copy);
	else if (!strcmp(how, "memfd"))
		map_file_over(&text, copy);
	else
		map_over(&text, copy);
	puts("moved");
	fflush(stdout);

	if (!strcmp(how, "children")) {
		mprotect(text.start, text.size, PROT_READ | PROT_EXEC);
		work_in_children(&text);
	}
	if (!strcmp(how, "thread"))
		hand_over(&text);
	if (!strcmp(how, "rewritten")) {
		while (access("rewrite", F_OK))
			text.function(0.01);
		with_other_code(&text, text.start);
	}
	text.function(FOR_EVER);
	return 0;
}
