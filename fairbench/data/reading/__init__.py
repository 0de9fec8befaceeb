"""A user's file or data frame, to cells, to typed columns, to a task. It imports no torch."""
