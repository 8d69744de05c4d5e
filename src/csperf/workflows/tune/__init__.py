"""`csperf tune`: a search over configurations, and a winner that is measured afresh."""
