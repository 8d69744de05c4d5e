"""Which commits a bisection races, and what it concludes."""
