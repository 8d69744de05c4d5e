/* A branchy scan of text. */
#include <stdio.h>

#include "dead_code.h"

DEAD_CODE

HOT unsigned count_words(const unsigned char *text, long size) {
    unsigned words = 0, inside = 0;
    for (long i = 0; i < size; i++) {
        if (text[i] == ' ' || text[i] == '\n') inside = 0;
        else if (!inside) inside = 1, words++;
        __asm__ volatile("");
    }
    return words;
}

int main(void) {
    static unsigned char text[4096];
    for (int i = 0; i < 4096; i++) text[i] = i % 6 ? 'a' : ' ';
    unsigned words = 0;
    for (int i = 0; i < REPEATS(8000); i++) words = count_words(text, 4096);
    printf("%u\n", words);
}
