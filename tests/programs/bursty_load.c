/* A neighbour on a shared machine: bursts of 20 to 400 ms of memory traffic, with such pauses. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 64 << 20 };

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static long some_ms(void) { return 20 + rand() % 381; }

int main(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char *memory = malloc(BYTES);
    while (memory) {
        for (const long end = now_ms() + some_ms(); now_ms() < end;) {
            memset(memory, (int)end, BYTES);
            __asm__ volatile("" : : "r"(memory) : "memory");
        }
        usleep(some_ms() * 1000);
    }
    return 1;
}
