"""Scores of restored frames against true ones."""
