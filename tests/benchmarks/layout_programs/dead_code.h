/* PAD sizes a function that is never called, so it changes where the code lies and nothing else.
   EXTRA adds that many percent of real work. Build with -fno-toplevel-reorder. */
#ifndef PAD
#define PAD 64
#endif
#ifndef EXTRA
#define EXTRA 0
#endif
#define TEXT(x) #x
#define SKIP(x) ".skip " TEXT(x)
#define DEAD_CODE \
    __attribute__((used, noinline)) void never_called(void) { __asm__ volatile(SKIP(PAD)); }
#define HOT __attribute__((noipa))
#define REPEATS(count) ((count) / 100 * (100 + EXTRA))
