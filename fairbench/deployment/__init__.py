"""A finished run put to use: its representations of new rows, and its exported encoder."""
