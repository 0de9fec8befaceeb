"""Measurements of speed and memory, and the records behind the docs."""
