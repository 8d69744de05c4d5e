/* Calls through a pointer. The dead code lies between the two hot functions. */
#include <stdio.h>

#include "dead_code.h"

HOT unsigned fold(unsigned (*step)(unsigned, unsigned), const unsigned *values, long count) {
    unsigned total = 0;
    for (long i = 0; i < count; i++) total = step(total, values[i]);
    return total;
}

DEAD_CODE

HOT unsigned add_digits(unsigned total, unsigned value) {
    for (; value; value >>= 4) total += value & 15;
    return total;
}

int main(void) {
    static unsigned values[1000];
    for (int i = 0; i < 1000; i++) values[i] = 0x10000 + i;
    unsigned total = 0;
    for (int i = 0; i < REPEATS(6000); i++) total = fold(add_digits, values, 1000);
    printf("%u\n", total);
}
