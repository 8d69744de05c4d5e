"""csperf 0.2.0's options, files and keys, mapped onto ours. Nothing below this knows of them."""
