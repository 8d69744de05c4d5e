// Usage: explained UNITS LIBRARY. A thread, a child and a loaded library each do that much work.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#define SPIN(units)                                        \
    for (long i = 0, x = 1; i < (units) * 1500000L; i++) { \
        x = x * 5 % 1024 + __LINE__;                       \
        __asm__ volatile("" : "+r"(x));                    \
    }

static int units;

namespace work {
template <typename T>
__attribute__((noinline)) void in_thread(T count) { SPIN(count) }
}  // namespace work

__attribute__((noinline)) static void in_child() { SPIN(units) }
__attribute__((noinline)) static void steady() { SPIN(1) }

int main(int, char **argv) {
    units = atoi(argv[1]);
    steady();
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * { return work::in_thread(units), nullptr; }, nullptr);
    pthread_join(thread, nullptr);
    if (fork() == 0) _exit((in_child(), 0));
    wait(nullptr);
    void *library = dlopen(argv[2], RTLD_NOW);
    reinterpret_cast<void (*)(int)>(dlsym(library, "in_library"))(units);
    puts("done");
}
