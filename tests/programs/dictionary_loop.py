"""Counts into a dictionary. The argument is the number of updates."""

import sys


def count(updates):
    counts = {}
    for step in range(updates):
        key = step * 7919 % 50021
        counts[key] = counts.get(key, 0) + 1
    return len(counts)


print(count(int(sys.argv[1])))
