"""Which runs make a table, a search or a comparison."""
