// A child that exits with a shared robust mutex leaves it to its parent. The kernel finds the mutex
// through a list in the child's memory, which must last until the end.
//
// build: gcc -g -O1 -pthread $SRC -o prog
// files: 2
// calls: main -> leaf = 1
#include "case.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

LEAF(leaf, 3);

int main(void) {
    pthread_mutex_t *mutex =
        mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    if (!fork())
        _exit(pthread_mutex_lock(mutex));
    wait(NULL);
    if (pthread_mutex_trylock(mutex) != EOWNERDEAD)
        return 1;
    leaf();
}
