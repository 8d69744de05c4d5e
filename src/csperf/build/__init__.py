"""Turns sources into a program: a recipe for each language, and the caches."""
