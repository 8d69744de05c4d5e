/* Adler-32, as a shared library. */
#include <stddef.h>
#include <stdint.h>

enum { MODULUS = 65521, BLOCK = 4096 };

uint32_t checksum(const unsigned char *bytes, size_t count) {
    uint32_t low = 1, high = 0;
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t end = count - start < BLOCK ? count : start + BLOCK;
        for (size_t at = start; at < end; at++) {
            low += bytes[at];
            high += low;
        }
        low %= MODULUS;
        high %= MODULUS;
    }
    return high << 16 | low;
}
