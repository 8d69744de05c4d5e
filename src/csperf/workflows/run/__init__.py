"""One benchmark's life: it is planned, measured and saved, and can be restored."""
