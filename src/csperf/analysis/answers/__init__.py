"""Compares the answers of functions: arrays, numbers, text, and nestings of them."""
