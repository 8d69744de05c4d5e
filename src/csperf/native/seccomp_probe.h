/* A seccomp filter may kill for a system call instead of failing it, as systemd's does. */
#pragma once
#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Such a kill cannot be caught, so a child tries the call, with arguments that make it fail. */
static inline int is_fatal_call(long number) {
    if (prctl(PR_GET_SECCOMP) <= 0) return 0;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {}
    return WIFSIGNALED(status);
}
