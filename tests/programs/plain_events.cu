// Times two of the bare kernels as a user would: between two events, with nothing else.
#include <algorithm>
#include <vector>

#include "bare_kernels.cu"

template <typename Launch> void print_median(const char *name, Launch launch) {
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    std::vector<float> times(21);
    for (float &ms : times) {
        cudaEventRecord(start);
        launch();
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&ms, start, end);
    }
    std::sort(times.begin(), times.end());
    printf("%s %.6f\n", name, times[times.size() / 2]);
}

int main() {
    float *out;
    cudaMalloc(&out, 64 * sizeof(float));
    print_median("chain", [&] { chain<<<1, 64>>>(out, 2000000); });
    print_median("nothing", [] { nothing<<<1, 64>>>(); });
    return cudaDeviceSynchronize() != cudaSuccess;
}
