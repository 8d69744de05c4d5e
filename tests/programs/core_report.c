/* Usage: core_report CPU_MS [THREADS]. Each thread uses that much CPU time, however busy the machine
 * is. It then adds to the file `cores` the number of CPUs that it was allowed at its start, and the
 * one that it ended on. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double wanted_ms;

static void *spin(void *unused) {
    struct timespec used;
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_sec * 1e3 + used.tv_nsec / 1e6 < wanted_ms);
    return unused;
}

int main(int argc, char **argv) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    wanted_ms = atof(argv[1]);
    pthread_t others[8];
    const int count = argc > 2 ? atoi(argv[2]) - 1 : 0;
    for (int at = 0; at < count; at++) pthread_create(&others[at], NULL, spin, NULL);
    spin(NULL);
    for (int at = 0; at < count; at++) pthread_join(others[at], NULL);
    fprintf(fopen("cores", "a"), "%d %d\n", CPU_COUNT(&allowed), sched_getcpu());
    return puts("done") < 0;
}
