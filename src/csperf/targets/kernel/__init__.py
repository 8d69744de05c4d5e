"""A bare kernel as a workload, on any backend that supplies a device layer."""
