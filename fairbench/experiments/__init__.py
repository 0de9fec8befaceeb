"""Which runs make a table or a sweep, how they are run, and how a setting is chosen."""
