"""A benchmark suite for fair representation learning."""

__version__ = "0.1.0"
