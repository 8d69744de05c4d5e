"""A space of configurations, and the choice of which to try next."""
