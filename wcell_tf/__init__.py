"""Computes the frames between the frames of a microscopy movie."""
