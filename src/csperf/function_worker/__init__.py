"""Calls and times one Python function, in the user's interpreter.

That may be Python 3.8 and lack csperf, so this package uses only the standard library and
relative imports. It reaches the user's libraries through `sys.modules`, and never imports one.
"""
