"""csperf 0.2.0's commands and options. They work, and stay out of --help."""
