/* Starts and ends CUPTI tracing. The CUDA driver loads this through CUDA_INJECTION64_PATH. */
#define _GNU_SOURCE
#include "cupti_collector.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_EVERY_US 250000

const int trace_sees_devices = 1;
struct cupti_functions cupti;
void *subscriber;
pthread_mutex_t collector_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int ended;
static char attach_error[1024];

void note(const char *tag, const char *text) {
    pthread_mutex_lock(&collector_lock);
    trace_note(tag, 1, &text);
    pthread_mutex_unlock(&collector_lock);
}

void flush_finished(void) {
    if (ended) return;
    pthread_mutex_lock(&flush_lock);
    if (!ended) cupti.ActivityFlushAll(0);
    pthread_mutex_unlock(&flush_lock);
}

/* So that a process which never runs its exit handlers loses as little as it can. */
static void *flush_regularly(void *unused) {
    while (!ended) {
        usleep(FLUSH_EVERY_US);
        flush_finished();
    }
    return unused;
}

/* A profiler in the program can take CUPTI's buffers over, or shut it down, and nothing says so.
 * Only a record that we cause ourselves shows that the ones before it came to us. */
static int still_gets_records(void) {
    int (*get_count)(int *) = (int (*)(int *))driver_function("cuDeviceGetCount"), count;
    if (!get_count || cupti.ActivityEnable(NV_ACTIVITY_KIND_DRIVER)) return 0;
    get_count(&count);
    cupti.ActivityFlushAll(NV_ACTIVITY_FLAG_FLUSH_FORCED);
    return saw_driver_record();
}

static void flush_at_exit(void) {
    if (ended) return;
    pthread_mutex_lock(&flush_lock);
    ended = 1;
    int failed = cupti.ActivityFlushAll(NV_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&flush_lock);
    pthread_mutex_lock(&collector_lock);
    int lacks_kernels = kernels_awaited() > 0;
    pthread_mutex_unlock(&collector_lock);
    if (lacks_kernels) return;
    if (failed || !still_gets_records()) {
        note("gap", "A profiler in the program took CUPTI over, so later work may be missing. Turn "
                    "torch.profiler and its like off.");
        return;
    }
    pthread_mutex_lock(&collector_lock);
    await_kernels_only();
    pthread_mutex_unlock(&collector_lock);
}

static void before_fork(void) { pthread_mutex_lock(&collector_lock); }

static void in_parent(void) { pthread_mutex_unlock(&collector_lock); }

/* CUDA is unusable in a forked child, and flushing there would repeat the parent's records. */
static void in_child(void) {
    ended = 1;
    trace_forget();
    pthread_mutex_unlock(&collector_lock);
}

static int enable(void) {
    static const int kinds[] = {NV_ACTIVITY_KIND_CONCURRENT_KERNEL, NV_ACTIVITY_KIND_MEMCPY,
                                NV_ACTIVITY_KIND_MEMCPY2, NV_ACTIVITY_KIND_MEMSET};
    int error = cupti.ActivityRegisterCallbacks(on_request, on_buffer);
    for (size_t i = 0; !error && i < sizeof kinds / sizeof *kinds; i++)
        error = cupti.ActivityEnable(kinds[i]);
    if (!error) error = cupti.EnableDomain(1, subscriber, NV_CB_DOMAIN_DRIVER_API);
    if (!error) error = cupti.EnableDomain(1, subscriber, NV_CB_DOMAIN_RUNTIME_API);
    if (!error) error = cupti.EnableCallback(1, subscriber, NV_CB_DOMAIN_RESOURCE, NV_CBID_RESOURCE_MODULE_LOADED);
    return error;
}

static const char *install_command(void) {
    const char *command = getenv("CSPERF_CUPTI_FIX");
    return command ? command : "";
}

enum attempt { STARTED, TRY_ANOTHER, GIVE_UP };

static enum attempt start_with(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    int whole = library != NULL;
#define LOAD(name, parameters) \
    whole = whole && (cupti.name = (int(*) parameters)dlsym(library, "cupti" #name));
    CUPTI_FUNCTIONS(LOAD)
    if (!whole) {
        snprintf(attach_error, sizeof attach_error,
                 "CUPTI could not be loaded (%.900s)", dlerror());
        return TRY_ANOTHER;
    }
    int error = cupti.Subscribe(&subscriber, on_call, NULL);
    if (error == NV_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || error == NV_ERROR_MAX_LIMIT_REACHED) {
        strcpy(attach_error, "another profiler holds CUPTI; run csperf outside Nsight, cuda-gdb "
                             "and torch.profiler");
        return GIVE_UP;
    }
    int subscribed = !error;
    if (subscribed && (error = enable())) cupti.Unsubscribe(subscriber);
    uint32_t version = 0;
    cupti.GetVersion(&version);
    char text[64];
    snprintf(text, sizeof text, "CUPTI API version %u answered %d", version, error);
    note("log", text);
    if (!error) return STARTED;
    const char *name = "an unknown error";
    cupti.GetResultString(error, &name);
    snprintf(attach_error, sizeof attach_error,
             "CUPTI would not start (%s, %d); the one that suits this driver comes with `%s`", name,
             error, install_command());
    return subscribed ? GIVE_UP : TRY_ANOTHER;
}

static int find_loaded(struct dl_phdr_info *library, size_t size, void *path) {
    (void)size;
    if (!strstr(library->dlpi_name, "/libcupti")) return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}

/* A CUPTI that the program has loaded, as PyTorch does, must be the only one. */
static enum attempt start(void) {
    const char *loaded = NULL, *listed = getenv("CSPERF_CUPTI");
    snprintf(attach_error, sizeof attach_error,
             "CUPTI was not found; install it with `%s`", install_command());
    if (dl_iterate_phdr(find_loaded, &loaded)) return start_with(loaded);
    char *paths = strdup(listed ? listed : ""), *rest = paths, *path;
    enum attempt attempt = TRY_ANOTHER;
    while (attempt == TRY_ANOTHER && (path = strsep(&rest, ":")))
        if (*path) attempt = start_with(path);
    free(paths);
    return attempt;
}

static void initialise(void) {
    pthread_atfork(before_fork, in_parent, in_child);
    if (start() != STARTED) {
        note("refused", attach_error);
        return;
    }
    atexit(flush_at_exit);
    sigset_t all, before;
    pthread_t flusher;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the program's signals are not for us */
    if (pthread_create(&flusher, NULL, flush_regularly, NULL) == 0) pthread_detach(flusher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

TRACE_EXPORTED int InitializeInjection(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    return 1;
}
