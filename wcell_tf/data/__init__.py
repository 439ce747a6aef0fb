"""Training data: movies become clips, clips become windows, and windows become batches.

A clip is a T x H x W x C array of consecutive measured frames, in the movie's own dtype. A window is a dictionary:

    frames       F x H x W x C, the model's inputs, normalised
    t            n times within the gap
    target       n x H x W x C, the true frames at those times
    variance     noise that the inputs have and the target lacks
    paths        H/4 x W/4 x 8: the true (dy, dx) from the target to four frames, known for simulated scenes
    path_weight  like `paths`, and zero where they are unknown
"""
