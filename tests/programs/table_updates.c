/* Random updates of a 1 MiB table. The argument is their number. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t table[1 << 18];

int main(int argc, char **argv) {
    uint64_t state = 1;
    for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        table[state >> 46] += (uint32_t)state;
    }
    return printf("%u\n", table[5]) < 0;
}
