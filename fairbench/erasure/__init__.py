"""Erases the groups from embeddings, with no target. No Lightning."""
