"""Two pipelines that differ in how long one stage takes."""


def parse(count):
    total = 0
    for number in range(count):
        total += number
    return total


def transform(count):
    return len([number * number for number in range(count)])


def quick():
    transform(10_000)
    return parse(20_000)


def slow():
    transform(100_000)
    return parse(20_000)
