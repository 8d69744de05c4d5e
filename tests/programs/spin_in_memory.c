/* The hard case beside spin.c: the same 10 ms or so for 100, through the stack. Its speed depends
 * on where the stack lies, and so changes from launch to launch. */
#include <stdlib.h>

int main(int argc, char **argv) {
    volatile unsigned long sum = 0;
    const long steps = (argc > 1 ? atol(argv[1]) : 100) * 65000;
    for (volatile long step = 0; step < steps; step++) sum += (unsigned long)step;
    return 0;
}
