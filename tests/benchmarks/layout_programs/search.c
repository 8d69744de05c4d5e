/* Looks for a word in a text. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT long occurrences(const char *text, long size, const char *word) {
    long found = 0;
    for (long i = 0; i < size; i++) {
        long at = 0;
        while (word[at] && text[i + at] == word[at]) at++;
        found += !word[at];
    }
    return found;
}

int main(void) {
    static char text[4200];
    for (int i = 0; i < 4096; i++) text[i] = "abcabdab"[i % 8];
    long found = 0;
    for (int i = 0; i < REPEATS(4000); i++) found = occurrences(text, 4096, "abd");
    printf("%ld\n", found);
}
