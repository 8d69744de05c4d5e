"""Every option, declared once. The command line, the API, suites and reports all read `table`."""
