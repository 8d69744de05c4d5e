"""Programs that are linked with Google Benchmark: each benchmark is launched by itself."""
