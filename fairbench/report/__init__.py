"""Records to tables, plots and a page. Nothing here imports torch."""
