/* Usage: unreaped_child MEGABYTES. A child, whose times reach no parent, has the kernel fill them. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static char buffer[1 << 17];
    signal(SIGCHLD, SIG_IGN);
    if (argc < 2 || fork()) return wait(NULL), 0;
    const int file = open("/dev/urandom", O_RDONLY);
    for (int i = 0; i < 8 * atoi(argv[1]); i++) {
        for (volatile int step = 0; step < 20000; step++) {}
        if (read(file, buffer, sizeof buffer) < 0) return 1;
    }
}
