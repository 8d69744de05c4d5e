/* What the sampler's two methods share. system/profiling/records.py reads the records. */
#pragma once
#define _GNU_SOURCE
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define STACK_BYTES 16384

enum kind {
    SAMPLE, /* values: program counter, CPU nanoseconds, whether those hold system calls too */
    STACK,  /* values: program counter, stack pointer, frame pointer; then the stack's top */
    MAP,    /* values: start, length, offset in the file; then the path */
    FORK,   /* values: the parent, whose maps it has */
    UNMAP,  /* the process has none of its earlier maps */
    LOST,   /* values: 0, CPU nanoseconds whose samples did not fit in the buffer */
    END,    /* values: user and system nanoseconds of what was waited for, then `watched_ns` */
    DENIED, /* values: errno. The program was not started */
    READY,  /* the thread runs or waits for a CPU */
    ASLEEP, /* it waits for something else, or has ended */
    GAP,    /* records of those two kinds were lost */
};

/* `size` more bytes follow. */
struct record {
    uint32_t kind, size, process, thread;
    uint64_t time_ns, values[3];
};

struct periods {
    uint64_t sample_ns, stack_ns;
};

/* The CPU time of all the threads, also of children that nobody waited for. */
extern uint64_t watched_ns;

void emit(struct record record, const void *bytes);

/* Each method attaches to the child before its exec, and returns 0 or errno. It then samples the
 * child until it ends, and returns its wait status. */
int perf_attach(pid_t child, struct periods periods);
int perf_follow(pid_t child, struct periods periods, struct rusage *usage);
int ptrace_attach(pid_t child);
int ptrace_follow(pid_t child, struct periods periods, struct rusage *usage);
