"""The kinds of workload. Each gives the engine its samples."""
