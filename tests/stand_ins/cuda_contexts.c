/* Adds contexts to the stand-in for the CUDA driver, and lets Python play a script's line on it.
 *
 * `stand_in_play` starts the first device's primary context, as a library's first call does.
 */
#define main unused_main
#include "gpu_program.c"
#undef main

static int is_started, is_active[CARD_COUNT];
static CUcontext current;
size_t stand_in_bytes_set;

#define CONTEXT_OF(device) ((CUcontext)&is_active[device])
#define ANSWER(statement) return (statement), CUDA_SUCCESS

void stand_in_play(const char *line) {
    if (!is_started++) cuInit(0), is_active[0] = 1, current = CONTEXT_OF(0);
    play(line);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ANSWER((*flags = 0, *active = is_active[device]));
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ANSWER((is_active[device] = 1, *context = CONTEXT_OF(device)));
}
CUresult cuCtxGetCurrent(CUcontext *context) { ANSWER(*context = current); }
CUresult cuCtxSetCurrent(CUcontext context) { ANSWER(current = context); }
CUresult cuCtxGetDevice(CUdevice *device) { ANSWER(*device = (int *)current - is_active); }
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { ANSWER(*address = (1ull << 40) + bytes); }

CUresult cuCtxSynchronize(void) {
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    ANSWER(stand_in_wait());
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
    if (address != (1ull << 40) + bytes) return CUDA_ERROR_INVALID_VALUE;
    ANSWER(((void)value, stand_in_bytes_set += bytes));
}
