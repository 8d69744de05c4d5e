/* Samples by stopping each running thread for a moment, where perf_event_open is denied.
 *
 * A sample stands for the CPU time of its thread since the last one, so it does not matter that
 * they come unevenly on a busy machine. A sleeping thread is left alone.
 */
#include "sampler.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "seccomp_probe.h"

#define PAGE_BYTES 4096

struct range {
    uint64_t start, end;
};

/* Its records name it as their process too, since each thread keeps its own list of maps. */
struct thread {
    pid_t id;
    int stat, schedstat, is_interrupted, was_passed_over;
    uint64_t cpu_ns, resumed_ns, since_stack_ns;
    /* Its turns on a CPU when it was interrupted, and the sleeps that are accounted for. */
    uint64_t turns, sleeps;
    char *maps;
    struct range *code;
    size_t code_count;
};

struct registers {
    uint64_t pc, sp, fp;
    int is_in_system_call;
};

static struct thread *threads;
static size_t thread_count;
static int may_read_stacks;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int open_of(pid_t id, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)id, (int)id, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static const char *first_line(int file) {
    static char line[128];
    const ssize_t length = pread(file, line, sizeof line - 1, 0);
    line[length > 0 ? length : 0] = '\0';
    return line;
}

static struct thread *thread_of(pid_t id) {
    for (size_t i = 0; i < thread_count; i++)
        if (threads[i].id == id) return threads + i;
    if (!(threads = realloc(threads, (thread_count + 1) * sizeof *threads))) abort();
    threads[thread_count] = (struct thread){
        .id = id, .stat = open_of(id, "stat"), .schedstat = open_of(id, "schedstat")};
    return threads + thread_count++;
}

static void forget(struct thread *thread) {
    close(thread->stat);
    close(thread->schedstat);
    free(thread->maps);
    free(thread->code);
    *thread = threads[--thread_count];
}

static char state_of(const struct thread *thread) {
    const char *name_end = strrchr(first_line(thread->stat), ')'); /* "id (name) R ..." */
    return name_end && name_end[1] ? name_end[2] : 'X';
}

/* Of a stopped thread. Some kernels keep no such count, and the time that passed must do. */
static uint64_t take_cpu_ns(struct thread *thread, uint64_t period_ns) {
    const uint64_t before = thread->cpu_ns, passed_ns = now_ns() - thread->resumed_ns;
    thread->cpu_ns = strtoull(first_line(thread->schedstat), NULL, 10);
    if (thread->cpu_ns) return thread->cpu_ns > before ? thread->cpu_ns - before : 0;
    return passed_ns < 2 * period_ns ? passed_ns : 2 * period_ns;
}

static uint64_t turns_of(const struct thread *thread) {
    const char *last = strrchr(first_line(thread->schedstat), ' ');
    return last ? strtoull(last, NULL, 10) : 0;
}

/* Whether it had slept and was still waiting for a CPU. On a busy machine a thread is often found
 * so, in the system call where it slept, and that says nothing of where its CPU time went. */
static int was_waking(struct thread *thread) {
    static const char label[] = "\nvoluntary_ctxt_switches:";
    static char status[8192];
    const int file = open_of(thread->id, "status");
    const ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    status[length > 0 ? length : 0] = '\0';
    const char *line = strstr(status, label);
    const uint64_t known = thread->sleeps;
    thread->sleeps = line ? strtoull(line + strlen(label), NULL, 10) : 0;
    return thread->sleeps > known && turns_of(thread) > thread->turns;
}

static int read_registers(pid_t id, struct registers *found) {
#if defined __x86_64__
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGS, id, NULL, &all)) return 0;
    *found = (struct registers){all.rip, all.rsp, all.rbp, (int64_t)all.orig_rax >= 0};
    return 1;
#elif defined __aarch64__
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGSET, id, NT_PRSTATUS, &(struct iovec){&all, sizeof all})) return 0;
    *found = (struct registers){.pc = all.pc};
    return 1;
#else
    return 0;
#endif
}

static struct record record_of(enum kind kind, const struct thread *thread) {
    return (struct record){kind, 0, (uint32_t)thread->id, (uint32_t)thread->id, now_ns(), {0}};
}

static void note_map(struct thread *thread, const char *line) {
    uint64_t start, end, offset;
    char access[5];
    int path_at = 0;
    const int fields = sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &start,
                              &end, access, &offset, &path_at);
    if (fields < 4 || access[2] != 'x' || !path_at) return;
    thread->code = realloc(thread->code, (thread->code_count + 1) * sizeof *thread->code);
    if (!thread->code) abort();
    thread->code[thread->code_count++] = (struct range){start, end};
    struct record record = record_of(MAP, thread);
    record.values[0] = start, record.values[1] = end - start, record.values[2] = offset;
    record.size = (uint32_t)strlen(line + path_at);
    emit(record, line + path_at);
}

static void update_maps(struct thread *thread) {
    char *text = NULL;
    size_t room = 0;
    FILE *file = fdopen(open_of(thread->id, "maps"), "r");
    const int is_read = file && getdelim(&text, &room, '\0', file) > 0;
    if (file) fclose(file);
    if (is_read && !(thread->maps && strcmp(text, thread->maps) == 0)) {
        free(thread->maps);
        thread->maps = strdup(text);
        thread->code_count = 0;
        emit(record_of(UNMAP, thread), NULL);
        for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
            note_map(thread, line);
    }
    free(text);
}

static int is_mapped(const struct thread *thread, uint64_t pc) {
    for (size_t i = 0; i < thread->code_count; i++)
        if (thread->code[i].start <= pc && pc < thread->code[i].end) return 1;
    return 0;
}

static void emit_stack(const struct thread *thread, struct registers at) {
    static char stack[STACK_BYTES];
    /* A read may stop only between two pieces, and the stack ends at some page. */
    struct iovec pages[STACK_BYTES / PAGE_BYTES];
    const size_t count = sizeof pages / sizeof *pages;
    for (uint64_t i = 0, from = at.sp; i < count; from += pages[i++].iov_len)
        pages[i] = (struct iovec){(void *)(uintptr_t)from, PAGE_BYTES - from % PAGE_BYTES};
    const ssize_t length =
        process_vm_readv(thread->id, &(struct iovec){stack, sizeof stack}, 1, pages, count, 0);
    if (length <= 0) return;
    struct record record = record_of(STACK, thread);
    record.values[0] = at.pc, record.values[1] = at.sp, record.values[2] = at.fp;
    record.size = (uint32_t)length;
    emit(record, stack);
}

static void sample(struct thread *thread, struct periods periods) {
    struct registers at;
    const int has_slept = thread->was_passed_over;
    if (!read_registers(thread->id, &at)) return;
    if ((thread->was_passed_over = at.is_in_system_call && was_waking(thread))) return;
    const uint64_t cpu_ns = take_cpu_ns(thread, periods.sample_ns);
    watched_ns += cpu_ns;
    if (at.is_in_system_call) return;
    const int is_stack_due = (thread->since_stack_ns += cpu_ns) >= periods.stack_ns;
    /* A library may have taken the place of another, so known maps are read again too. */
    if (is_stack_due || !is_mapped(thread, at.pc)) update_maps(thread);
    struct record record = record_of(SAMPLE, thread);
    record.values[0] = at.pc, record.values[1] = cpu_ns, record.values[2] = (uint64_t)has_slept;
    emit(record, NULL);
    if (is_stack_due) thread->since_stack_ns %= periods.stack_ns;
    if (is_stack_due && at.sp && may_read_stacks) emit_stack(thread, at);
}

static void resume(struct thread *thread, int status, struct periods periods) {
    const int event = status >> 16, signal_number = WSTOPSIG(status);
    const int is_group_stop = event == PTRACE_EVENT_STOP && signal_number != SIGTRAP;
    thread->sleeps++; /* a stop counts as one */
    if (event == PTRACE_EVENT_STOP && !is_group_stop && thread->is_interrupted)
        sample(thread, periods);
    if (event == PTRACE_EVENT_EXEC) {
        take_cpu_ns(thread, periods.sample_ns); /* it was the kernel's */
        update_maps(thread);
    }
    thread->is_interrupted = 0; /* any stop takes the place of the one that we asked for */
    thread->resumed_ns = now_ns();
    ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, thread->id, NULL,
           (void *)(intptr_t)(event ? 0 : signal_number));
}

/* It speaks of all the threads as one. */
static void note_whether_ready(int is_ready) {
    static int was_ready;
    if (is_ready != was_ready)
        emit((struct record){.kind = is_ready ? READY : ASLEEP, .time_ns = now_ns()}, NULL);
    was_ready = is_ready;
}

/* Returns how many. */
static uint64_t interrupt_running(void) {
    uint64_t count = 0;
    int is_any_ready = !thread_count;
    for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
        const char state = state_of(thread);
        is_any_ready |= state == 'R' || state == 't'; /* or stopped for us */
        if (state == 'R' && !thread->is_interrupted) {
            thread->turns = turns_of(thread);
            thread->is_interrupted = ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL) == 0;
            count++;
        }
    }
    note_whether_ready(is_any_ready);
    return count;
}

int ptrace_attach(pid_t child) {
#if !defined __x86_64__ && !defined __aarch64__
    return ENOSYS;
#endif
    may_read_stacks = !is_fatal_call(SYS_process_vm_readv);
    const intptr_t options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                             PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    return ptrace(PTRACE_SEIZE, child, NULL, (void *)options) ? errno : 0;
}

int ptrace_follow(pid_t child, struct periods periods, struct rusage *usage) {
    sigset_t of_children;
    sigemptyset(&of_children);
    sigaddset(&of_children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &of_children, NULL);
    srand48(child);
    for (uint64_t due_ns = 0;;) {
        int status;
        for (pid_t id; (id = wait4(-1, &status, WNOHANG | __WALL, usage)) > 0;) {
            if (WIFSTOPPED(status)) {
                resume(thread_of(id), status, periods);
            } else if (id == child) {
                note_whether_ready(1); /* which ends a last wait */
                return status;
            } else {
                forget(thread_of(id));
            }
        }
        if (now_ns() >= due_ns) {
            /* Uneven gaps cannot keep step with a loop. Many threads take longer to serve. */
            const double gaps = (0.5 + drand48()) * (double)(1 + interrupt_running() / 4);
            due_ns = now_ns() + (uint64_t)(gaps * (double)periods.sample_ns);
        }
        const uint64_t now = now_ns(), left_ns = due_ns > now ? due_ns - now : 0;
        const struct timespec left = {(time_t)(left_ns / 1000000000), (long)(left_ns % 1000000000)};
        sigtimedwait(&of_children, NULL, &left);
    }
}
