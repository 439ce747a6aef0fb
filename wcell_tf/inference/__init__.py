"""A Movie in, a lazy Movie out. In reading order:

model         the public calls
request       what the caller asks for
plan          the output's times, and which planes are measured, missing or computed
interpolated  the lazy Movie
reader        finds a frame's gap, computes it once, and works ahead of a caller who reads in order
job           sends gaps through the stages and the runtime
gaps          what passes between those
stages/       one file a stage, in one list
holdout       hides measured frames, for all who want to know how well they come back
runtime/      the SavedModel or the blend, in tiles and batches
"""
