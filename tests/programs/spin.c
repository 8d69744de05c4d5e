/* Work whose time is in proportion to its argument: some 10 ms for 100. It stays in a register,
 * which makes it the easy case; spin_in_memory.c is the hard one. */
#include <stdlib.h>

int main(int argc, char **argv) {
    unsigned long state = 1;
    for (long step = (argc > 1 ? atol(argv[1]) : 100) * 80000; step > 0; step--) {
        state = state * state + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return 0;
}
