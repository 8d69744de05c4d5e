/* Recursive calls. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
    long value = 0;
    for (int i = 0; i < REPEATS(400); i++) value = fibonacci(21);
    printf("%ld\n", value);
}
