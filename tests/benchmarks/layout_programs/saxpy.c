/* A short floating-point loop. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT void saxpy(float *out, const float *x, const float *y, float a, long size) {
    for (long i = 0; i < size; i++) out[i] = a * x[i] + y[i];
}

int main(void) {
    static float x[1000], y[1000], out[1000];
    for (int i = 0; i < 1000; i++) x[i] = i, y[i] = 2 * i;
    for (int i = 0; i < REPEATS(50000); i++) saxpy(out, x, y, 3, 1000);
    printf("%g\n", out[999]);
}
