/* Starts programs on request and times them.
 *
 * Usage: launcher REQUEST_FD REPLY_FD. system/launcher.py is the other end.
 *
 * A child's peak memory starts from its parent's, so this process stays small. Its own standard
 * output and error are the children's sink, so it never prints.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "seccomp_probe.h"

#define GRACE_US 500000 /* from SIGTERM to SIGKILL */
#define SETTLE_US 200   /* long enough for csperf, which has just written to us, to fall asleep */

#define MAX_EVENTS 64 /* each is opened once for each kind of core */

/* Followed by its events, then `size` bytes of strings: program, directory, input file,
 * arguments, environment. `core` is the CPU to start it on, or -1 for any. */
struct request {
    int64_t size, argument_count, variable_count, timeout_us, keep_leftovers, event_count;
    int64_t core, confined;
};

struct event {
    int64_t type, config;
};

/* One for each event follows the reply. The value is minus errno if it could not be opened. */
struct reading {
    int64_t value, enabled_ns, running_ns;
};

enum stage { STARTED, AT_DIRECTORY, AT_INPUT, AT_FORK, AT_EXEC, AT_CORE };

struct reply {
    int64_t failed_at, error, start_ns, wall_ns, wait_status, timed_out, leftovers;
    int64_t user_us, system_us, peak_rss_kib, minor_faults, major_faults;
    int64_t voluntary_switches, involuntary_switches, core;
};

static volatile sig_atomic_t running_child, stop_attempts, quitting, exec_error;
static sigset_t handled_signals, no_signals;
static int may_place, may_count;
static cpu_set_t usable_cores[8]; /* one holds 1,024 CPUs, and Linux allows 8,192 */

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int64_t microseconds(struct timeval time) {
    return time.tv_sec * INT64_C(1000000) + time.tv_usec;
}

static void set_alarm(int64_t delay_us) {
    struct itimerval timer = {.it_value = {delay_us / 1000000, delay_us % 1000000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* The handler does the killing, so the wait below can simply block. */
static void on_signal(int number) {
    int saved_errno = errno;
    if (number != SIGALRM) quitting = 1;
    if (running_child) {
        int stop_signal = stop_attempts++ ? SIGKILL : SIGTERM;
        kill(-running_child, stop_signal);
        if (stop_signal == SIGKILL) kill(running_child, SIGKILL); /* it may have left its group */
        set_alarm(GRACE_US);
    }
    errno = saved_errno;
}

static void handle_signals(void) {
    static const int numbers[] = {SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    const size_t count = sizeof numbers / sizeof *numbers;
    sigemptyset(&no_signals);
    sigemptyset(&handled_signals);
    for (size_t i = 0; i < count; i++) sigaddset(&handled_signals, numbers[i]);
    struct sigaction action = {.sa_handler = on_signal, .sa_mask = handled_signals};
    for (size_t i = 0; i < count; i++) sigaction(numbers[i], &action, NULL);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
}

static pid_t parent_of(pid_t process) {
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t length = read(file, line, sizeof line - 1);
    close(file);
    if (length <= 0) return 0;
    line[length] = '\0';
    const char *name_end = strrchr(line, ')'); /* "pid (name) S parent ..." */
    return name_end && strlen(name_end) > 4 ? atoi(name_end + 4) : 0;
}

static int kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    int killed = 0;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = atoi(entry->d_name);
        if (process > 0 && parent_of(process) == getpid() && kill(process, SIGKILL) == 0) {
            while (waitpid(process, NULL, 0) < 0 && errno == EINTR) {}
            killed++;
        }
    }
    closedir(processes);
    return killed;
}

/* As a subreaper we inherit every orphan, even one that called setsid. Returns how many lived. */
static int kill_leftovers(pid_t group) {
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0) {}
    if (reaped < 0) return 0;
    if (group) kill(-group, SIGKILL);
    int total = 0;
    for (int killed; (killed = kill_children());) total += killed;
    return total ? total : 1;
}

static int confine_to(int core) {
    cpu_set_t only[sizeof usable_cores / sizeof *usable_cores];
    CPU_ZERO_S(sizeof only, only);
    CPU_SET_S((size_t)core, sizeof only, only);
    return sched_setaffinity(0, sizeof only, only) == 0 ? core : -1;
}

static void release(pid_t process) {
    sched_setaffinity(process, sizeof usable_cores, usable_cores);
}

/* A child starts on our core, so we go there first. Returns the core, or -1 on failure. */
static int move_to_core(const struct request *request) {
    errno = EPERM;
    if (!may_place || sched_getaffinity(0, sizeof usable_cores, usable_cores) != 0) return -1;
    int core = confine_to((int)request->core);
    if (core < 0 || request->confined) return core;
    /* Beside another program the child would run at half speed. A sleeper wakes on its own core if
     * that is idle, and else on one that is. */
    release(0);
    usleep(SETTLE_US);
    return confine_to(sched_getcpu());
}

__attribute__((noinline)) static pid_t spawn(int core, int confined, const char *program,
                                             char **argv, char **envp) {
    pid_t child = vfork();
    if (child == 0) {
        /* If the core is busy, the launcher must not queue there to read the clock. */
        if (core >= 0) release(getppid());
        /* Before the exec, so that the program never sees fewer cores than it has. */
        if (core >= 0 && !confined) release(0);
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &no_signals, NULL);
        execve(program, argv, envp);
        exec_error = errno; /* vfork shares our memory */
        _exit(127);
    }
    return child;
}

static int redirect_input(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return -1;
    dup2(file, STDIN_FILENO);
    return close(file);
}

static struct reply launch(const struct request *request, char **strings) {
    if (chdir(strings[1]) != 0) return (struct reply){.failed_at = AT_DIRECTORY, .error = errno};
    if (redirect_input(strings[2]) != 0)
        return (struct reply){.failed_at = AT_INPUT, .error = errno};
    /* An earlier child may have made the shared pipes non-blocking. */
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    fcntl(STDERR_FILENO, F_SETFL, 0);
    char **argv = strings + 3, **envp = argv + request->argument_count + 1;
    /* A sandbox may forbid the move, or the cpuset may have shrunk. Only confinement is owed. */
    int core = request->core >= 0 ? move_to_core(request) : -1;
    if (core < 0 && request->confined)
        return (struct reply){.failed_at = AT_CORE, .error = errno};

    stop_attempts = exec_error = 0;
    sigprocmask(SIG_BLOCK, &handled_signals, NULL);
    if (request->timeout_us) set_alarm(request->timeout_us);
    if (quitting) raise(SIGTERM); /* it came before there was a child to stop */

    int64_t start_ns = now_ns();
    pid_t child = spawn(core, request->confined != 0, strings[0], argv, envp);
    int fork_error = errno, status = 0;
    struct rusage usage = {0};
    running_child = child > 0 ? child : 0;
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
    while (child > 0 && wait4(-1, &status, 0, &usage) != child) {}
    int64_t end_ns = now_ns();

    running_child = 0;
    if (core >= 0 && child < 0) release(0);
    if (request->timeout_us || stop_attempts) set_alarm(0);
    if (child < 0) return (struct reply){.failed_at = AT_FORK, .error = fork_error};
    if (exec_error) return (struct reply){.failed_at = AT_EXEC, .error = exec_error};
    return (struct reply){
        .start_ns = start_ns,
        .wall_ns = end_ns - start_ns,
        .wait_status = status,
        .timed_out = stop_attempts > 0,
        .leftovers = request->keep_leftovers && !stop_attempts ? 0 : kill_leftovers(child),
        .user_us = microseconds(usage.ru_utime),
        .system_us = microseconds(usage.ru_stime),
        .peak_rss_kib = usage.ru_maxrss,
        .minor_faults = usage.ru_minflt,
        .major_faults = usage.ru_majflt,
        .voluntary_switches = usage.ru_nvcsw,
        .involuntary_switches = usage.ru_nivcsw,
        .core = core,
    };
}

/* The counter is ours, and off. The child inherits it, and its exec turns its copy on. */
static int open_counter(struct event event) {
    if (!may_count) return -EPERM;
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)event.type,
        .config = (uint64_t)event.config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* which only root could count */
        .exclude_hv = 1,
    };
    long counter = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return counter < 0 ? -errno : (int)counter;
}

static struct reading close_counter(int counter) {
    struct reading reading = {.value = counter};
    if (counter < 0) return reading;
    if (read(counter, &reading, sizeof reading) != sizeof reading) reading.value = -EIO;
    close(counter);
    return reading;
}

static int launch_and_reply(const struct request *request, const struct event *events,
                            char **strings, int replies) {
    struct {
        struct reply reply;
        struct reading readings[MAX_EVENTS];
    } answer;
    int counters[MAX_EVENTS], count = (int)request->event_count;
    for (int i = 0; i < count; i++) counters[i] = open_counter(events[i]);
    answer.reply = launch(request, strings);
    for (int i = 0; i < count; i++) answer.readings[i] = close_counter(counters[i]);
    size_t size = sizeof answer.reply + (size_t)count * sizeof *answer.readings;
    return !quitting && write(replies, &answer, size) == (ssize_t)size;
}

static int read_exactly(int file, void *destination, size_t size) {
    for (char *cursor = destination; size && !quitting;) {
        ssize_t length = read(file, cursor, size);
        if (length < 0 && errno == EINTR) continue;
        if (length <= 0) return 0;
        cursor += length;
        size -= (size_t)length;
    }
    return !quitting;
}

/* Points `strings` into `text`, with a null after the arguments and after the environment. */
static void split_strings(const struct request *request, char *text, char **strings) {
    const int64_t counts[] = {3 + request->argument_count, request->variable_count};
    for (int part = 0; part < 2; part++) {
        for (int64_t i = 0; i < counts[part]; i++) {
            *strings++ = text;
            text += strlen(text) + 1;
        }
        *strings++ = NULL;
    }
}

static int serve_one(int requests, int replies) {
    struct request request;
    struct event events[MAX_EVENTS];
    if (!read_exactly(requests, &request, sizeof request) || request.event_count > MAX_EVENTS ||
        !read_exactly(requests, events, (size_t)request.event_count * sizeof *events))
        return 0;
    char *text = malloc((size_t)request.size);
    char **strings =
        malloc((size_t)(request.argument_count + request.variable_count + 5) * sizeof *strings);
    int served = text && strings && read_exactly(requests, text, (size_t)request.size);
    if (served) {
        split_strings(&request, text, strings);
        served = launch_and_reply(&request, events, strings, replies);
    }
    free(strings);
    free(text);
    return served;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int requests = atoi(argv[1]), replies = atoi(argv[2]);
    fcntl(requests, F_SETFD, FD_CLOEXEC);
    fcntl(replies, F_SETFD, FD_CLOEXEC);
    handle_signals();
    may_place = !is_fatal_call(SYS_sched_setaffinity);
    may_count = !is_fatal_call(SYS_perf_event_open);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    while (serve_one(requests, replies)) {}
    kill_leftovers(0);
    return 0;
}
