/* Runs a program, and writes where its threads and children were at regular times.
 *
 * Usage: sampler perf_event|ptrace OUTPUT SAMPLE_NS STACK_NS PROGRAM ARGV0 [ARGUMENT...]
 *
 * It ends as the program did. Its standard streams are the program's, so it never prints.
 */
#include "sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "seccomp_probe.h"

#define OUR_FAILURE 125
#define SHORTEST_SLICE_NS 100000

static FILE *output;
uint64_t watched_ns;

void emit(struct record record, const void *bytes) {
    fwrite(&record, sizeof record, 1, output);
    if (record.size) fwrite(bytes, record.size, 1, output);
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

/* The child waits at `gate` until we are attached. */
static pid_t start(char **command, int gate[2]) {
    pid_t child = fork();
    if (child == 0) {
        char go;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(gate[1]);
        if (read(gate[0], &go, 1) == 1) execv(command[0], command + 1);
        _exit(127);
    }
    return child;
}

/* These come after the fork, so that the program does not inherit them. */
static void prepare_ourselves(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; /* we hold a few for each CPU or thread */
        setrlimit(RLIMIT_NOFILE, &files);
    }
    prctl(PR_SET_TIMERSLACK, 1);
    /* With a short slice, Linux 6.12 and later wake us on time on a busy core. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } scheduling = {.size = sizeof scheduling,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .slice_ns = SHORTEST_SLICE_NS};
    if (!is_fatal_call(SYS_sched_setattr)) syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static int attach(pid_t child, int with_perf, struct periods periods) {
    if (is_fatal_call(with_perf ? SYS_perf_event_open : SYS_ptrace)) return EPERM;
    return with_perf ? perf_attach(child, periods) : ptrace_attach(child);
}

static int end_like(int status) {
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return OUR_FAILURE;
}

int main(int argc, char **argv) {
    int gate[2];
    if (argc < 7 || !(output = fopen(argv[2], "we")) || pipe2(gate, O_CLOEXEC)) return OUR_FAILURE;
    const int with_perf = strcmp(argv[1], "perf_event") == 0;
    const struct periods periods = {strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10)};
    const pid_t child = start(argv + 5, gate);
    if (child < 0) return OUR_FAILURE;
    prepare_ourselves();
    const int error = attach(child, with_perf, periods);
    if (error) {
        close(gate[1]);
        waitpid(child, NULL, 0);
        emit((struct record){.kind = DENIED, .values = {(uint64_t)error}}, NULL);
        fclose(output);
        return OUR_FAILURE;
    }
    if (write(gate[1], "", 1) != 1) return OUR_FAILURE;
    struct rusage usage = {0};
    const int status = (with_perf ? perf_follow : ptrace_follow)(child, periods, &usage);
    const uint64_t user_ns = nanoseconds(usage.ru_utime), system_ns = nanoseconds(usage.ru_stime);
    /* Without this record, a file that a full disk cut short would look whole. */
    if (!ferror(output))
        emit((struct record){.kind = END, .values = {user_ns, system_ns, watched_ns}}, NULL);
    fclose(output);
    return end_like(status);
}
