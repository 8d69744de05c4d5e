"""The user's own project: private copies of it, its own build, and paths that lead into it."""
