"""One Keras `fit` path for every model, from a recipe to checkpoints and a SavedModel."""
