/* Stands in for the CUDA driver: its device queries, and work that only takes time. */
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cards.h"

struct listener stand_in_listener;
static int seen[CARD_COUNT], seen_count;
static uint64_t busy_until[CARD_COUNT][8];

static const struct card *card(CUdevice device) { return &cards[seen[device]]; }

uint64_t stand_in_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

CUresult cuInit(unsigned flags) {
    (void)flags;
    const char *listed = getenv("CUDA_VISIBLE_DEVICES"), *injection = getenv("CUDA_INJECTION64_PATH");
    char *rest = strdup(listed ? listed : "0,1");
    for (char *entry; (entry = strsep(&rest, ",")) && *entry;) {
        int found = !strcmp(entry, "0") ? 1 : !strcmp(entry, "1") ? 0 : -1;
        for (int i = 0; i < CARD_COUNT; i++)
            if (!strncmp(entry + 3, cards[i].uuid + 3, 5)) found = i;
        if (found < 0) break;
        seen[seen_count++] = found;
    }
    if (injection) ((int (*)(void))dlsym(dlopen(injection, RTLD_NOW), "InitializeInjection"))();
    return seen_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

#define ANSWER(statement) return (statement), CUDA_SUCCESS
CUresult cuDeviceGetCount(int *count) {
    if (stand_in_listener.work) stand_in_listener.work((struct work){.kind = DRIVER_CALL});
    ANSWER(*count = seen_count);
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_INVALID_VALUE     ? "CUDA_ERROR_INVALID_VALUE"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
    struct graph *graph = (struct graph *)handle;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = (CUgraphNode)&graph->nodes[i];
    ANSWER(*count = graph->count);
}

#define NODE ((struct node *)node)
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) { ANSWER(*type = NODE->type); }
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph) { ANSWER(*graph = (CUgraph)NODE->child); }
CUresult cuGraphNodeGetEnabled(CUgraphExec graph, CUgraphNode node, unsigned *is) { ANSWER(((void)graph, *is = !NODE->is_disabled)); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) { ANSWER(*device = ordinal); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice d) { ANSWER(*bytes = card(d)->memory_mb << 20); }

CUresult cuDriverGetVersion(int *version) {
    ANSWER(*version = getenv("STAND_IN_OLD_DRIVER") ? 11040 : 13000);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    ANSWER(snprintf(name, size, "%s", card(device)->name));
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
    ANSWER(snprintf(id, size, "0000:%02X:00.0", card(device)->bus));
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    const char *text = card(device)->uuid + strlen("GPU-");
    for (int i = 0; i < 16; i++, text += 2) sscanf(text += *text == '-', "%2hhx", (unsigned char *)&uuid->bytes[i]);
    if (getenv("STAND_IN_MIG")) uuid->bytes[15] = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: ANSWER(*value = card(device)->major);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: ANSWER(*value = card(device)->minor);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: ANSWER(*value = 132);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: ANSWER(*value = 50 << 20);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: ANSWER(*value = 1980000);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

void stand_in_submit(struct work work, uint64_t duration_ns) {
    uint64_t *until = &busy_until[work.device][work.stream], now = stand_in_now();
    work.start = *until > now ? *until : now;
    work.end = *until = work.start + duration_ns;
    if (stand_in_listener.work) stand_in_listener.work(work);
}

void stand_in_wait(void) {
    for (int device = 0; device < CARD_COUNT; device++)
        for (int stream = 0; stream < 8; stream++)
            while (stand_in_now() <= busy_until[device][stream]) usleep(100);
}
