/* Stands in for the calls that load and launch a kernel: the CUDA driver's, or with -DHIP, HIP's.
 *
 * It is built against the vendor's header. It loads real images, but runs no machine code: a kernel
 * does what a word in its name says. Its clock is simulated, and sending a launch takes 40 µs of
 * it, so that a stream which was not held shows. Each launch is noted in $STAND_IN_LAUNCHES.
 */
#ifdef HIP
#define _GNU_SOURCE
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define EITHER(cuda, hip) hip
#else
#define cuDeviceGetAttribute common_attribute
#include "libcuda.c"
#undef cuDeviceGetAttribute
#undef ANSWER
#define EITHER(cuda, hip) cuda
#endif
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/file.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
typedef EITHER(CUresult, hipError_t) Result;
typedef EITHER(CUstream, hipStream_t) Stream;
typedef EITHER(CUevent, hipEvent_t) Event;
typedef EITHER(CUmodule, hipModule_t) Module;
typedef EITHER(CUfunction, hipFunction_t) Function;
typedef EITHER(CUdeviceptr, hipDeviceptr_t) Address;

static const Result INVALID_VALUE = 1, INVALID_IMAGE = 200, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, NO_RESOURCES = 701;
enum { SENDING_NS = 40000, WARM_NS = 5000, COLD_NS = 8000, CACHE_BYTES = 1 << 20 };
struct module { size_t size; char image[]; };
struct function { int most_shared; char name[]; };

static uint64_t now_ns;
static int sticky, pending, is_cold, is_hung, live_buffers;
static volatile int *hold;
#define ANSWER(statement) return sticky ? sticky : ((statement), 0)

static int attribute(int *value, int number) {
#define IS(cuda, hip) (number == EITHER(CU_DEVICE_ATTRIBUTE_##cuda, hipDeviceAttribute##hip))
    if (IS(MAX_BLOCK_DIM_X, MaxBlockDimX) || IS(MAX_BLOCK_DIM_Y, MaxBlockDimY)) *value = 1024;
    else if (IS(MAX_BLOCK_DIM_Z, MaxBlockDimZ)) *value = 64;
    else if (IS(MAX_GRID_DIM_X, MaxGridDimX)) *value = INT32_MAX;
    else if (IS(MAX_GRID_DIM_Y, MaxGridDimY) || IS(MAX_GRID_DIM_Z, MaxGridDimZ)) *value = 65535;
    else if (IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, MaxSharedMemoryPerBlock)) *value = 100000;
    else if (IS(L2_CACHE_SIZE, L2CacheSize)) *value = CACHE_BYTES;
    else return INVALID_VALUE;
    return 0;
}

#ifdef HIP
Result hipInit(unsigned flags) { return 0; }
Result hipSetDevice(int device) { return 0; }
Result hipDeviceGet(hipDevice_t *device, int ordinal) { ANSWER(*device = ordinal); }
Result hipDeviceGetName(char *name, int size, hipDevice_t device) { ANSWER(snprintf(name, size, "AMD")); }
Result hipDeviceGetPCIBusId(char *id, int size, int device) { ANSWER(snprintf(id, size, "0000:43:00.0")); }
Result hipDeviceGetAttribute(int *value, hipDeviceAttribute_t number, int device) { return attribute(value, number); }
const char *hipGetErrorName(Result error) { return error == ILLEGAL_ADDRESS ? "hipErrorIllegalAddress" : "hipErrorUnknown"; }
#else
Result cuDeviceGetAttribute(int *value, CUdevice_attribute number, CUdevice device) {
    return attribute(value, number) ? common_attribute(value, number, device) : 0;
}
Result cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { ANSWER(*context = (CUcontext)&now_ns); }
Result cuCtxSetCurrent(CUcontext context) { return context == (CUcontext)&now_ns ? 0 : INVALID_VALUE; }
Result cuCtxGetLimit(size_t *value, CUlimit limit) { ANSWER(*value = 1024); }
Result cuCtxSetLimit(CUlimit limit, size_t value) { return limit == CU_LIMIT_STACK_SIZE ? 0 : INVALID_VALUE; }
Result cuFuncSetAttribute(Function function, CUfunction_attribute number, int value) {
    if (number != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return INVALID_VALUE;
    ANSWER(((struct function *)function)->most_shared = value);
}
/* The first version, which every driver has. */
#undef cuEventElapsedTime
#endif

Result EITHER(cuMemGetInfo, hipMemGetInfo)(size_t *free_bytes, size_t *total) { ANSWER(*free_bytes = *total = 16 << 20); }
Result EITHER(cuMemAlloc, hipMalloc)(Address *address, size_t bytes) { ANSWER((live_buffers++, *address = (Address)malloc(bytes))); }
Result EITHER(cuMemFree, hipFree)(Address address) { ANSWER((live_buffers--, free((void *)address))); }
Result EITHER(cuMemHostAlloc, hipHostMalloc)(void **address, size_t bytes, unsigned flags) {
    if (flags != EITHER(CU_MEMHOSTALLOC_DEVICEMAP, (hipHostMallocMapped | hipHostMallocCoherent))) return INVALID_VALUE;
    ANSWER(*address = malloc(bytes));
}
Result EITHER(cuMemHostGetDevicePointer, hipHostGetDevicePointer)(Address *address, void *on_host, unsigned flags) {
    ANSWER(*address = (Address)on_host);
}
Result EITHER(cuMemsetD8Async, hipMemsetD8Async)(Address to, unsigned char value, size_t bytes, Stream stream) {
    ANSWER(memset((void *)to, value, bytes));
}
Result EITHER(cuMemcpyHtoDAsync, hipMemcpyHtoDAsync)(Address to, EITHER(const void, void) *from, size_t bytes, Stream stream) {
    ANSWER((now_ns += bytes, memcpy((void *)to, from, bytes)));
}
Result EITHER(cuMemcpyDtoHAsync, hipMemcpyDtoHAsync)(void *to, Address from, size_t bytes, Stream stream) {
    ANSWER((now_ns += bytes, memcpy(to, (void *)from, bytes)));
}

Result EITHER(cuStreamCreate, hipStreamCreateWithFlags)(Stream *stream, unsigned flags) { ANSWER(*stream = malloc(1)); }
Result EITHER(cuStreamQuery, hipStreamQuery)(Stream stream) { return hold ? 600 : 0; }
Result EITHER(cuEventCreate, hipEventCreateWithFlags)(Event *event, unsigned flags) { ANSWER(*event = malloc(8)); }
Result EITHER(cuEventRecord, hipEventRecord)(Event event, Stream stream) {
    if (!hold || hold[1]) now_ns += SENDING_NS;
    ANSWER(*(uint64_t *)event = now_ns);
}
Result EITHER(cuEventElapsedTime, hipEventElapsedTime)(float *ms, Event start, Event end) {
    ANSWER(*ms = (*(uint64_t *)end - *(uint64_t *)start) / 1e6);
}
Result EITHER(cuCtxSynchronize, hipDeviceSynchronize)(void) {
    while (is_hung) pause();
    if (hold && (!hold[1] || getenv("STAND_IN_LATE"))) hold[2] = 1;
    hold = NULL;
    return sticky = pending;
}

Result EITHER(cuModuleLoadData, hipModuleLoadData)(Module *loaded, const void *image) {
    const Elf64_Ehdr *header = image;
    if (memcmp(image, ELFMAG, SELFMAG) || header->e_machine != EITHER(EM_CUDA, EM_AMDGPU)) return INVALID_IMAGE;
    struct module *module = malloc(sizeof *module + header->e_shoff);
    memcpy(module->image, image, module->size = header->e_shoff);
    ANSWER(*loaded = (Module)module);
}
Result EITHER(cuModuleUnload, hipModuleUnload)(Module module) { ANSWER(free(module)); }
Result EITHER(cuModuleGetFunction, hipModuleGetFunction)(Function *found, Module loaded, const char *name) {
    struct module *module = (struct module *)loaded;
    if (!memmem(module->image, module->size, name, strlen(name) + 1)) return NOT_FOUND;
    struct function *function = malloc(sizeof *function + strlen(name) + 1);
    function->most_shared = EITHER(48 << 10, 100000);
    strcpy(function->name, name);
    ANSWER(*found = (Function)function);
}
Result EITHER(cuFuncGetAttribute, hipFuncGetAttribute)(int *value, EITHER(CUfunction_attribute, hipFunction_attribute) number, Function function) {
    ANSWER(*value = number == EITHER(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ? 1024 : 0);
}

Result EITHER(cuLaunchKernel, hipModuleLaunchKernel)(Function launched, unsigned gx, unsigned gy, unsigned gz,
        unsigned bx, unsigned by, unsigned bz, unsigned shared, Stream stream, void **values, void **extra) {
    struct function *function = (struct function *)launched;
#define SAYS(word) strstr(function->name, word)
    if (sticky) return sticky;
    if (shared > (unsigned)function->most_shared) return INVALID_VALUE;
    if (SAYS("refused")) return NO_RESOURCES;
    if (!hold || hold[1]) now_ns += SENDING_NS;
    if (SAYS("csperf_hold")) (hold = *(int **)values[0])[0] = 1;
    if (SAYS("csperf_sweep")) is_cold = *(size_t *)values[1] >= 2 * CACHE_BYTES;
    if (SAYS("csperf_")) return 0;
    if (SAYS("crash")) pending = ILLEGAL_ADDRESS;
    if (SAYS("hang")) is_hung = 1;
    /* A hung kernel keeps the GPU, for which the directory stands, until its process ends. */
    int gpu = open(".", O_RDONLY);
    if (flock(gpu, (is_hung ? LOCK_EX : LOCK_SH) | LOCK_NB)) now_ns += 1000000;
    if (!is_hung) close(gpu);
    if (SAYS("scale")) /* (const float *in, float *out, float factor, int count) */
        for (int i = 0; i < *(int *)values[3] && i < (int)(gx * bx); i++)
            (*(float **)values[1])[i] = (*(float **)values[0])[i] * *(float *)values[2];
    now_ns += is_cold ? COLD_NS : WARM_NS;
    is_cold = 0;
    FILE *log = getenv("STAND_IN_LAUNCHES") ? fopen(getenv("STAND_IN_LAUNCHES"), "a") : NULL;
    if (log) {
        fprintf(log, "%s grid %u,%u,%u block %u,%u,%u shared %u buffers %d\n", function->name, gx, gy, gz, bx, by, bz, shared, live_buffers);
        fclose(log);
    }
    return 0;
}
