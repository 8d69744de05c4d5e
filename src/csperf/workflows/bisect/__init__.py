"""`csperf bisect`: the commit that changed a benchmark, confirmed on fresh rounds."""
