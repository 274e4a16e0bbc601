// In a static program, the C library starts every program through one of these functions. They
// take the place of the library's, so that the child is traced whatever environment it is given.
#include "recorder/environment.h"
#include "recorder/state.h"

#include <fcntl.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): it is the C library's name.
__attribute__((weak)) int __execve(const char *path, char *const *arguments,
				   char *const *environment)
{
	return result_with_errno(
		SYSCALL(execve, path, arguments, COMPLETE_ENVIRONMENT(environment)));
}

__attribute__((weak, alias("__execve"))) __typeof__(__execve) execve;

__attribute__((weak)) int execveat(int directory, const char *path, char *const *arguments,
				   char *const *environment, int flags)
{
	return result_with_errno(SYSCALL(execveat, directory, path, arguments,
					 COMPLETE_ENVIRONMENT(environment), flags));
}

__attribute__((weak)) int fexecve(int fd, char *const *arguments, char *const *environment)
{
	return execveat(fd, "", arguments, environment, AT_EMPTY_PATH);
}
