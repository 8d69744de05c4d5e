"""Small projects whose programs print what they were built from."""

MAIN = """
#include <stdio.h>
int cost(void);
int main(void) { printf("cost %d\\n", cost()); }
"""
MAKEFILE = """
app: main.c libcost.so
\t$(CC) $(CFLAGS) $(LDFLAGS) main.c -L. -lcost -Wl,-rpath,$(CURDIR) -o app
libcost.so: cost.c
\t$(CC) $(CFLAGS) $(LDFLAGS) -shared -fPIC cost.c -o libcost.so
"""


def library(cost):
    return f"#ifndef COST\n#define COST {cost}\n#endif\nint cost(void) {{ return COST; }}\n"


def with_a_library(csperf, cost=1):
    """`make` builds ./app, which is the same at any cost, and the library that holds the cost."""
    csperf.write("main.c", MAIN)
    csperf.write("cost.c", library(cost))
    csperf.write("Makefile", MAKEFILE)


def commit(csperf, ignored=""):
    if not (csperf.directory / ".git").exists():
        csperf.git("init", "-q")
        csperf.write(".gitignore", f"artifacts\n{ignored}\n")
    csperf.git("add", ".")
    csperf.git("commit", "-qm", "a change")
    return csperf.git("rev-parse", "HEAD")
