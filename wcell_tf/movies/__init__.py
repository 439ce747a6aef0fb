"""Reads and writes microscopy movies. Format libraries are imported when a file needs them; TensorFlow never is."""

from wcell_tf.movies.atomic import atomic_output
from wcell_tf.movies.describing import describe
from wcell_tf.movies.finding import find_movies, movie_stem
from wcell_tf.movies.movie import Channel, Movie, Sizes
from wcell_tf.movies.opening import from_array, open_movie, open_movies, select_movies
from wcell_tf.movies.output import check_output, create_movie, default_suffix
from wcell_tf.movies.preview import write_preview

__all__ = [
    "Channel",
    "Movie",
    "Sizes",
    "atomic_output",
    "check_output",
    "create_movie",
    "default_suffix",
    "describe",
    "find_movies",
    "from_array",
    "movie_stem",
    "open_movie",
    "open_movies",
    "select_movies",
    "write_preview",
]
