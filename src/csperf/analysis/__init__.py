"""Pure functions from raw samples to figures and warnings."""
