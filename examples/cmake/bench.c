/* Sums one buffer many times. */
#include <stdint.h>
#include <stdio.h>

uint32_t checksum(const unsigned char *bytes, size_t count);

int main(void) {
    static unsigned char bytes[1 << 16];
    uint32_t sum = 0;
    for (int round = 0; round < 200; round++) {
        bytes[round] = (unsigned char)sum;
        sum = checksum(bytes, sizeof bytes);
    }
    printf("%08x\n", (unsigned)sum);
}
