from csperf.options.metric_choice import metric_choices

__all__ = ["metric_choices"]
