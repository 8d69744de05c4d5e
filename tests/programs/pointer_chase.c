/* Usage: pointer_chase HELD_KIB USED_KIB STEPS. Follows a random cycle through the cache lines of
 * USED_KIB. It touches all of HELD_KIB once, so its peak memory need not show what it uses. */
#include <stdlib.h>
#include <string.h>

struct line {
    long next, padding[7];
};

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const long held = atol(argv[1]) * 16, used = atol(argv[2]) * 16;
    struct line *lines = aligned_alloc(sizeof *lines, (size_t)held * sizeof *lines);
    memset(lines, 1, (size_t)held * sizeof *lines);
    for (long at = 0; at < used; at++) lines[at].next = at;
    for (long at = used - 1; at > 0; at--) {
        const long other = rand() % at, next = lines[at].next;
        lines[at].next = lines[other].next;
        lines[other].next = next;
    }
    long at = 0;
    for (long steps = atol(argv[3]); steps > 0; steps--) at = lines[at].next;
    return at < 0;
}
