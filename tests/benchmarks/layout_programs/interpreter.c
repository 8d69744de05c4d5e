/* A bytecode interpreter, which jumps through a table. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT unsigned long interpret(const unsigned char *code) {
    unsigned long a = 1, b = 2;
    for (;;) {
        switch (*code++) {
        case 0: a += b; break;
        case 1: b ^= a; break;
        case 2: a <<= 1; break;
        case 3: b += 7; break;
        case 4: a -= 3; break;
        case 5: b >>= 1; break;
        default: return a + b;
        }
    }
}

int main(void) {
    static unsigned char code[601];
    for (int i = 0; i < 600; i++) code[i] = i % 6;
    code[600] = 6;
    unsigned long result = 0;
    for (int i = 0; i < REPEATS(25000); i++) result = interpret(code);
    printf("%lu\n", result);
}
