import subprocess
import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from movie_samples import calibrated, noise

from wcell_tf.errors import UserError
from wcell_tf.movies import describe, from_array, movie_stem, open_movie, open_movies, select_movies
from wcell_tf.movies.timing import settle_timing


@given(
    order=st.permutations("TZCYX"),
    absent=st.sets(st.sampled_from("TZC")),
    sizes=st.tuples(*[st.integers(1, 4)] * 5),
    dtype=st.sampled_from(["u1", ">u2", "<i2", ">f4", "f8"]),
)
def test_an_array_in_any_axis_order_gives_the_same_frames(order, absent, sizes, dtype):
    sizes = [1 if axis in absent else size for axis, size in zip("TZCYX", sizes, strict=True)]
    pixels = np.arange(np.prod(sizes)).reshape(sizes).astype(dtype)
    shuffled = pixels.transpose(["TZCYX".index(axis) for axis in order])
    shuffled = shuffled.squeeze(tuple(order.index(axis) for axis in absent))
    movie = from_array(shuffled, "".join(axis for axis in order if axis not in absent).lower())
    assert list(movie.sizes) == sizes
    for t, z in np.ndindex(*sizes[:2]):
        assert movie.read(t, z).dtype.isnative
        np.testing.assert_array_equal(movie.read(t, z), pixels[t, z])


@pytest.mark.parametrize(
    ("array", "axes", "cause"),
    [
        (np.zeros((2, 3, 4)), "TTX", "must hold Y and X"),
        (np.zeros((2, 3, 4)), "QYX", "must hold Y and X"),
        (np.zeros((2, 3, 4)), "TCYX", "name 4 axes"),
        (np.zeros((0, 3, 4)), "TYX", "no pixels"),
        (np.zeros((2, 3, 4), bool), "TYX", "type bool"),
        (np.zeros((2, 3, 4), complex), "TYX", "type complex"),
    ],
)
def test_a_bad_array_is_refused(array, axes, cause):
    with pytest.raises(UserError, match=cause):
        from_array(array, axes)


def test_colour_samples_make_an_rgb_movie_and_channels_do_not():
    assert from_array(noise((2, 5, 6, 3)), "TYXS").rgb
    assert not from_array(noise((2, 5, 6, 3)), "TYXC").rgb


@pytest.mark.parametrize(
    ("shape", "along", "axes"),
    [
        ((6, 8, 9), "T", "TYX"),
        ((6, 8, 9), "Z", "ZYX"),
        ((6, 2, 8, 9), "T", "TCYX"),
        ((6, 7, 8, 9), "T", "TZYX"),
        ((6, 7, 2, 8, 9), "T", "TZCYX"),
    ],
)
def test_unnamed_axes_are_guessed_aloud(tmp_path, shape, along, axes):
    tifffile.imwrite(tmp_path / "a.tif", noise(shape))
    movie = open_movie(tmp_path / "a.tif", along=along)
    assert movie.axes == axes
    assert "--axes" in movie.notes[0]
    np.testing.assert_array_equal(movie, noise(shape))


def test_channels_last_are_not_taken_for_columns(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise((6, 8, 9, 2)))
    np.testing.assert_array_equal(open_movie(tmp_path / "a.tif"), noise((6, 8, 9, 2)).transpose(0, 3, 1, 2))


def test_a_first_axis_that_may_be_channels_needs_axes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise((2, 6, 8, 9)))
    with pytest.raises(UserError, match="may be channels; pass --axes"):
        open_movie(tmp_path / "a.tif")
    np.testing.assert_array_equal(open_movie(tmp_path / "a.tif", axes="CTYX"), noise((2, 6, 8, 9)).swapaxes(0, 1))
    with pytest.raises(UserError, match="--axes=TYX does not fit.*2x6x8x9"):
        open_movie(tmp_path / "a.tif", axes="TYX")


@pytest.mark.parametrize("options", [{"photometric": "rgb", "planarconfig": "separate"}, {"imagej": True}])
def test_three_planes_saved_as_channels_are_frames_only_on_request(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", noise((3, 8, 9)), **options)
    with pytest.raises(UserError, match="no time axis.*--axes=TYX"):
        open_movie(tmp_path / "a.tif")
    movie = open_movie(tmp_path / "a.tif", axes="TYX")
    assert (movie.axes, movie.rgb) == ("TYX", False)
    np.testing.assert_array_equal(movie, noise((3, 8, 9)))


@pytest.mark.parametrize(
    ("metadata", "axes"),
    [
        ({}, "TYX"),
        ({"finterval": 3}, "TYX"),
        ({"spacing": 2, "unit": "um"}, "ZYX"),
        ({"Labels": [f"z:{i}/5 t:7/9" for i in range(5)]}, "ZYX"),
        ({"spacing": 2, "unit": "um", "Labels": [f"z:1/3 t:{i}/5" for i in range(5)]}, "TYX"),
    ],
)
def test_imagej_slices_are_depth_only_with_evidence(tmp_path, metadata, axes):
    tifffile.imwrite(tmp_path / "a.tif", noise((5, 8, 9)), imagej=True, metadata={"axes": "ZYX", **metadata})
    assert open_movies(tmp_path / "a.tif")[0].axes == axes


def test_a_movie_without_slices_is_refused_along_z():
    with pytest.raises(UserError, match="no Z axis"):
        select_movies([from_array(noise((5, 8, 9)), "TYX")], along="Z")


@pytest.mark.parametrize(
    ("stated", "stamps", "interval", "kept"),
    [
        (None, [0, 2, 4, 64, 66], 2, True),  # a pause
        (5, [0, 5.01, 10.02, 14.99], 5, True),  # jitter
        (1, [0, 3, 6, 9], 3, True),  # the microscope could not keep up
        (0.0025, [0, 0.002, 0.005, 0.007, 0.010], 0.0025, True),  # a coarse clock
        (5, [0, 0, 0], 5, False),
        (None, [0, 2, 1], None, False),
        (None, [0, np.nan, 2], None, False),
    ],
)
def test_the_interval_follows_trustworthy_stamps(stated, stamps, interval, kept):
    timing = settle_timing(stated, np.array(stamps, float))
    assert (timing.interval, timing.times is not None) == (interval, kept)


def test_describe():
    assert describe(calibrated()) == "TZCYX 5x3x2x6x8, uint16, interval 30 s, pixel 0.25 x 0.125 µm, Z step 2 µm"
    assert describe(from_array(noise((2, 5, 6)), "TYX")) == "TYX 2x5x6, uint16, interval unknown, pixel size unknown"


@pytest.mark.parametrize("name", ["a.1.OME.TIF", "a.1.tiff", "a.1.ome.zarr/", "a.1.nd2", "a.1"])
def test_the_stem_loses_only_the_formats_ending(name):
    assert movie_stem(f"data/{name}") == "a.1"


def test_importing_loads_no_format_library():
    heavy = "{'tifffile', 'zarr', 'nd2', 'czifile', 'liffile', 'PIL', 'tensorflow'}"
    script = f"import sys, wcell_tf.movies; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
