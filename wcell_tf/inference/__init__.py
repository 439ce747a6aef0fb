"""Runs a model over a movie: plans the gaps, then normalises, tiles and streams them."""
