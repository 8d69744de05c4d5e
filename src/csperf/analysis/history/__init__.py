"""From the observations of many saved results to series, change points and a gate."""
