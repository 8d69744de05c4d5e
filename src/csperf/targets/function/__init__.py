"""Python functions: each sample is a number of calls in a worker process."""
