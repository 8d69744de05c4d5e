"""`csperf history`: reads saved results, and runs nothing."""
