// A file that is cut off while the collector has it mapped.
#include "symbols/elf_file.h"
#include "symbols/functions.h"
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns the wait status of a child that runs the function, and exits with its result.
static int status_of(int (*function)(void), bool survives)
{
	pid_t child = fork();
	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(SIGBUS, SIG_DFL);
		if (survives)
			elf_file_survive_truncation();
		_exit(function());
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static int read_truncated_copy(void)
{
	int own = open("/proc/self/exe", O_RDONLY), copy = memfd_create("copy", 0);
	while (sendfile(copy, own, NULL, 1 << 20) > 0)
		continue;
	struct elf_file file = elf_file_open(copy, "copy");
	struct functions whole, cut;
	functions_read(file.elf, NULL, NULL, &whole);
	if (elf_file_is_overwritten(&file) || ftruncate(copy, 0) != 0)
		return 1;
	functions_read(file.elf, NULL, NULL, &cut);
	return elf_file_is_overwritten(&file) && cut.pieces.count < whole.pieces.count ? 0 : 2;
}

static int send_bus_error(void)
{
	return raise(SIGBUS);
}

static void a_truncated_file_loses_its_names_and_is_noticed(void **state)
{
	assert_int_equal(WTERMSIG(status_of(read_truncated_copy, false)), SIGBUS);
	assert_int_equal(status_of(read_truncated_copy, true), 0);
}

static void another_bus_error_still_ends_the_process(void **state)
{
	assert_int_equal(WTERMSIG(status_of(send_bus_error, true)), SIGBUS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_truncated_file_loses_its_names_and_is_noticed),
		cmocka_unit_test(another_bus_error_still_ends_the_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
