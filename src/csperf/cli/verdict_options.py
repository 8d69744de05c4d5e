from csperf.cli.comparison_output import present

__all__ = ["present"]
