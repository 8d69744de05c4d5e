"""Which functions a change of time lies in."""
