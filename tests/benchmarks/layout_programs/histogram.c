/* Counts bytes in a table. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT void count_bytes(unsigned *counts, const unsigned char *data, long size) {
    for (long i = 0; i < size; i++)
        if (data[i] != 255) counts[data[i]]++;
}

int main(void) {
    static unsigned char data[4096];
    static unsigned counts[256];
    for (int i = 0; i < 4096; i++) data[i] = i * 7 % 251;
    for (int i = 0; i < REPEATS(10000); i++) {
        counts[0] = 0;
        count_bytes(counts, data, 4096);
    }
    printf("%u\n", counts[0]);
}
