/* Makes a text, and counts its words in a hash table. -DEXTRA=N adds N% to the work. */
#include <stdio.h>
#include <string.h>

#ifndef EXTRA
#define EXTRA 0
#endif

enum { BYTES = 1 << 15, SLOTS = 1 << 13, PASSES = 400 };

static char text[BYTES + 1];
static struct {
    const char *word;
    size_t length;
    unsigned count;
} table[SLOTS];

static void make_text(void) {
    unsigned state = 1;
    for (int at = 0; at < BYTES; at++) {
        state = state * 1664525u + 1013904223u;
        text[at] = (state >> 24) % 5 ? "etaoinsh"[state >> 16 & 7] : ' ';
    }
}

static unsigned count_words(void) {
    unsigned distinct = 0;
    memset(table, 0, sizeof table);
    for (const char *word = text; *(word += strspn(word, " "));) {
        size_t length = 0, slot = 5381;
        for (; word[length] > ' '; length++) slot = slot * 33 + (size_t)word[length];
        for (slot %= SLOTS; table[slot].word; slot = (slot + 1) % SLOTS) {
            if (table[slot].length == length && !memcmp(table[slot].word, word, length)) break;
        }
        distinct += !table[slot].count++;
        table[slot].word = word;
        table[slot].length = length;
        word += length;
    }
    return distinct;
}

int main(void) {
    unsigned distinct = 0;
    make_text();
    for (int pass = 0; pass < PASSES * (100 + EXTRA) / 100; pass++) distinct = count_words();
    printf("%u distinct words\n", distinct);
}
