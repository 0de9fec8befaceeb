"""Measurements of speed and memory, and the records behind the docs. Run each as `python -m benchmarks.NAME`."""
