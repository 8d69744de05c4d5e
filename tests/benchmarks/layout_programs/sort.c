/* Insertion sort, whose inner loop moves memory. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT void sort(int *values, int count) {
    for (int i = 1; i < count; i++) {
        int value = values[i], at = i;
        for (; at > 0 && values[at - 1] > value; at--) values[at] = values[at - 1];
        values[at] = value;
    }
}

int main(void) {
    static int values[500];
    for (int i = 0; i < REPEATS(400); i++) {
        for (int j = 0; j < 500; j++) values[j] = 500 - j;
        sort(values, 500);
    }
    printf("%d %d\n", values[0], values[499]);
}
