/* Samples with perf_event_open's task clock, which needs no hardware counter and no root. */
#include "sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 20

#ifdef __x86_64__
#define STACK_REGISTERS (7 << 6) /* bp, sp and ip, which come in that order */
#else
#define STACK_REGISTERS 0
#endif

/* Each has rings of its own, so that stacks and switches cannot crowd out the samples. */
enum content { SAMPLES, SWITCHES, STACKS, CONTENTS };

/* Together they stay within the 516 KiB for each CPU that any user may lock. */
static const size_t ring_bytes[CONTENTS] = {64 << 10, 128 << 10, 256 << 10};

struct ring {
    struct perf_event_mmap_page *page;
    enum content content;
};

/* It ends every record but a stack. */
struct identity {
    uint32_t process, thread;
    uint64_t time_ns;
};

static struct ring *rings;
static struct pollfd *descriptors;
static nfds_t ring_count;

static int open_ring(pid_t child, int cpu, uint64_t period_ns, enum content content) {
    const size_t bytes = ring_bytes[content];
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = content == SWITCHES ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* which only root could sample */
        .exclude_hv = 1,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)bytes / 4,
    };
    if (content == STACKS) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = STACK_REGISTERS;
        attributes.sample_stack_user = STACK_BYTES;
    } else if (content == SWITCHES) {
        attributes.context_switch = 1;
    } else {
        attributes.mmap = attributes.task = attributes.comm = attributes.comm_exec = 1;
    }
    const int event =
        (int)syscall(SYS_perf_event_open, &attributes, child, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0) return errno;
    const size_t length = bytes + (size_t)getpagesize();
    void *page = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (page == MAP_FAILED) return errno;
    rings[ring_count] = (struct ring){page, content};
    descriptors[ring_count++] = (struct pollfd){.fd = event, .events = POLLIN};
    return 0;
}

/* An inherited event can have a ring only if it is bound to one CPU. */
int perf_attach(pid_t child, struct periods periods) {
    const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    rings = calloc(CONTENTS * (size_t)cpus, sizeof *rings);
    descriptors = calloc(CONTENTS * (size_t)cpus, sizeof *descriptors);
    if (!rings || !descriptors) return ENOMEM;
    for (int cpu = 0; cpu < cpus; cpu++) {
        int error = open_ring(child, cpu, periods.sample_ns, SAMPLES);
        if (!error) error = open_ring(child, cpu, periods.sample_ns, SWITCHES);
        if (error && error != ENODEV) return error; /* ENODEV: the CPU is offline */
    }
    if (!ring_count) return ENODEV;
    for (int cpu = 0; cpu < cpus && STACK_REGISTERS != 0; cpu++)
        open_ring(child, cpu, periods.stack_ns, STACKS);
    return 0;
}

static struct record record_of(enum kind kind, const void *identity) {
    const struct identity *it = identity;
    return (struct record){kind, 0, it->process, it->thread, it->time_ns, {0}};
}

/* `words`: ip, identity (two), ABI, three registers, size, the stack, how much of it is filled. */
static void emit_stack(const uint64_t *words) {
    if (words[3] != PERF_SAMPLE_REGS_ABI_64 || !words[7]) return;
    struct record record = record_of(STACK, words + 1);
    record.size = (uint32_t)words[8 + words[7] / 8];
    record.values[0] = words[6], record.values[1] = words[5], record.values[2] = words[4];
    emit(record, words + 8);
}

static void emit_task(const struct perf_event_header *header, const void *identity) {
    const uint32_t *ids = (const uint32_t *)(header + 1); /* process, its parent, thread */
    struct record record = record_of(header->type == PERF_RECORD_FORK ? READY : ASLEEP, identity);
    record.process = ids[0], record.thread = ids[2];
    emit(record, NULL);
    record.kind = FORK, record.values[0] = ids[1];
    if (header->type == PERF_RECORD_FORK && ids[0] != ids[1]) emit(record, NULL);
}

static void emit_switch(const struct perf_event_header *header, const void *identity) {
    const int is_out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (header->type == PERF_RECORD_LOST) emit(record_of(GAP, identity), NULL);
    if (header->type == PERF_RECORD_SWITCH && !(header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
        emit(record_of(is_out ? ASLEEP : READY, identity), NULL);
}

static void translate(const struct perf_event_header *header, enum content content,
                      uint64_t period_ns) {
    const uint64_t *words = (const uint64_t *)(header + 1);
    const char *identity = (const char *)header + header->size - sizeof(struct identity);
    struct record record = record_of(SAMPLE, identity);
    if (content == STACKS) {
        if (header->type == PERF_RECORD_SAMPLE) emit_stack(words);
    } else if (content == SWITCHES) {
        emit_switch(header, identity);
    } else if (header->type == PERF_RECORD_SAMPLE) {
        record.values[0] = words[0], record.values[1] = period_ns;
        emit(record, NULL);
    } else if (header->type == PERF_RECORD_MMAP) {
        record.kind = MAP, record.size = (uint32_t)strlen((const char *)(words + 4));
        memcpy(record.values, words + 1, sizeof record.values);
        emit(record, words + 4);
    } else if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        emit_task(header, identity);
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        emit(record_of(UNMAP, identity), NULL);
        emit(record_of(READY, identity), NULL);
    } else if (header->type == PERF_RECORD_LOST) {
        record.kind = LOST, record.values[1] = words[1] * period_ns;
        emit(record, NULL);
    }
}

static void drain(struct ring ring, uint64_t period_ns) {
    static uint64_t whole[(UINT16_MAX + 1) / 8]; /* a record may wrap around the ring's end */
    const char *data = (const char *)ring.page + ring.page->data_offset;
    const uint64_t size = ring.page->data_size;
    const uint64_t head = __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring.page->data_tail; tail < head;) {
        const uint64_t start = tail % size;
        const uint64_t length = ((const struct perf_event_header *)(data + start))->size;
        const uint64_t first = length < size - start ? length : size - start;
        memcpy(whole, data + start, first);
        memcpy((char *)whole + first, data, length - first);
        __atomic_store_n(&ring.page->data_tail, tail += length, __ATOMIC_RELEASE);
        translate((const struct perf_event_header *)whole, ring.content, period_ns);
    }
}

int perf_follow(pid_t child, struct periods periods, struct rusage *usage) {
    int status = 0;
    for (pid_t ended = 0; ended != child;) {
        poll(descriptors, ring_count, POLL_MS);
        const int is_over = descriptors[0].revents & POLLHUP;
        ended = wait4(child, &status, is_over ? 0 : WNOHANG, usage);
        for (nfds_t i = 0; i < ring_count; i++) drain(rings[i], periods.sample_ns);
    }
    for (nfds_t i = 0; i < ring_count; i++) {
        uint64_t cpu_ns;
        if (rings[i].content == SAMPLES && read(descriptors[i].fd, &cpu_ns, sizeof cpu_ns) > 0)
            watched_ns += cpu_ns;
    }
    return status;
}
