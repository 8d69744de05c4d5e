"""From the records of native/sampler.c to the time of each function, by way of binutils."""
