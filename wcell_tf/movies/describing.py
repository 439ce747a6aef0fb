"""A movie in one line."""

from wcell_tf.movies.movie import Movie


def describe(movie: Movie) -> str:
    parts = [f"{movie.axes} {'x'.join(map(str, movie.shape))}", f"{movie.dtype}{' RGB' if movie.rgb else ''}"]
    if movie.sizes.t > 1:
        parts.append("interval unknown" if movie.interval is None else f"interval {movie.interval:.6g} s")
    if movie.pixel_um is None:
        parts.append("pixel size unknown")
    else:
        parts.append(f"pixel {' x '.join(dict.fromkeys(f'{size:.4g}' for size in movie.pixel_um))} µm")
    if movie.z_step_um is not None:
        parts.append(f"Z step {movie.z_step_um:.4g} µm")
    return ", ".join(parts)
