void in_library(int units) {
    for (long i = 0, x = 1; i < units * 1500000L; i++) {
        x = x * 5 % 1024 + 1;
        __asm__ volatile("" : "+r"(x));
    }
}
