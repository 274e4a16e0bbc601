// Starts itself with an empty environment, in twelve ways. Each child calls work().
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const ways[] = {
	"spawn",  "spawnp", "execve", "execle", "fexecve", "execv",
	"execvp", "execl",  "execlp", "system", "popen",   "own-preload"
};

__attribute__((noinline)) void work(void)
{
	__asm__ volatile("");
}

static int start(size_t way, char *self)
{
	char *arguments[] = { self, "child", NULL }, *nothing[] = { NULL }, command[4200];
	snprintf(command, sizeof(command), "'%s' child", self);
	clearenv();
	switch (way) {
	case 0:
		return posix_spawn(NULL, self, NULL, NULL, arguments, nothing) || wait(NULL) < 0;
	case 1:
		return posix_spawnp(NULL, self, NULL, NULL, arguments, nothing) || wait(NULL) < 0;
	case 2:
		return execve(self, arguments, NULL);
	case 3:
		return execle(self, self, "child", NULL, nothing);
	case 4:
		return fexecve(open(self, O_RDONLY), arguments, nothing);
	case 5:
		return execv(self, arguments);
	case 6:
		return execvp(self, arguments);
	case 7:
		return execl(self, self, "child", NULL);
	case 8:
		return execlp(self, self, "child", NULL);
	case 9:
		return system(command);
	case 10:
		return pclose(popen(command, "r"));
	default:
		return execve(self, arguments, (char *[]){ "LD_PRELOAD=libm.so.6", NULL });
	}
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		work();
		return 0;
	}
	for (size_t way = 0; way < sizeof(ways) / sizeof(*ways); way++) {
		int status;
		if (fork() == 0)
			_exit(start(way, argv[0]) != 0);
		wait(&status);
		if (status != 0)
			printf("%s failed\n", ways[way]);
	}
}
