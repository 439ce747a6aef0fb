"""Reads and writes microscopy movies. Format libraries are imported when a file needs them; TensorFlow never is."""

from wcell_tf.movies.describing import describe
from wcell_tf.movies.finding import find_movies, movie_stem
from wcell_tf.movies.movie import Channel, Movie, Sizes
from wcell_tf.movies.opening import as_movie, from_array, open_movie, open_movies, select_movies
from wcell_tf.movies.output import save_movie

__all__ = [
    "Channel",
    "Movie",
    "Sizes",
    "as_movie",
    "describe",
    "find_movies",
    "from_array",
    "movie_stem",
    "open_movie",
    "open_movies",
    "save_movie",
    "select_movies",
]
