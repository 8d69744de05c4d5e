"""`csperf diff`: judges saved results, and runs nothing."""
