import itertools

import imagecodecs
import numpy as np
import pytest
import tifffile
from movie_samples import calibrated, cut, noise, save
from PIL import Image

from wcell_tf.errors import UserError
from wcell_tf.movies import find_movies, open_movie, open_movies


def fill(folder, names, shape=(5, 6), **options):
    """Each file's pixels are its place in `names`."""
    for i, name in enumerate(names):
        tifffile.imwrite(folder / name, np.full(shape, i, np.uint16), **options)


def corner(movie):
    return np.asarray(movie)[..., 0, 0]


@pytest.mark.parametrize(
    ("pattern", "sizes"),
    [
        ("img{t}.tif", (1, 12, 1, 1)),
        ("{t:04}.TIF", (1, 3, 1, 1)),
        ("exp2_w{c}_s{p}_t{t}.TIF", (2, 3, 1, 2)),
        ("Series004_z{z}_t{t:02}_ch{c:02}.tif", (1, 3, 4, 2)),
        ("scant{t:03}xy{p}c{c}.tif", (3, 2, 1, 2)),
        ("cell{p}_{t:03}.tif", (2, 5, 1, 1)),
        ("cell{p}_{t:03}.tif", (6, 3, 1, 1)),
        ("img_{t:09}_GFP_{z:03}.tif", (1, 2, 5, 1)),
        ("stack{t:04}_ch{c}_{clock}msec.tif", (1, 4, 1, 2)),
    ],
)
def test_numbers_in_names_become_axes(tmp_path, pattern, sizes):
    places = itertools.product(*map(range, sizes))
    fill(tmp_path, [pattern.format(p=p, t=t, z=z, c=c, clock=1003 * t**2 + 7 * c) for p, t, z, c in places])
    (tmp_path / "._img0.tif").write_bytes(b"resource fork")
    assert find_movies(tmp_path) == [tmp_path]
    for movie, expected in zip(open_movies(tmp_path), np.arange(np.prod(sizes)).reshape(sizes), strict=True):
        assert movie.sizes[:3] == sizes[1:]
        np.testing.assert_array_equal(corner(movie), expected.squeeze())


def test_clock_times_in_names_are_stamps(tmp_path):
    fill(tmp_path, [f"cam_2024-03-01_{clock}.tif" for clock in ("12-59-50", "13-00-00", "13-00-10", "13-05-00")])
    movie = open_movie(tmp_path)
    assert (movie.interval, movie.times.tolist()) == (10, [0, 10, 20, 310])


def test_names_that_differ_in_words_are_kept_apart(tmp_path):
    fill(tmp_path, ["GFP_t0.tif", "GFP_t1.tif", "RFP_t0.tif", "RFP_t1.tif", "overview.tif"])
    movies = open_movies(tmp_path)
    assert [corner(movie).tolist() for movie in movies] == [[0, 1], [2, 3]]
    assert "overview.tif" in movies[0].notes[0]


def test_a_stack_a_time_point(tmp_path):
    fill(tmp_path, ["a_t1.tif", "a_t2.tif", "a_t3.tif"], (7, 5, 6))
    assert open_movie(tmp_path).sizes[:3] == (3, 7, 1)


def test_slices_are_not_frames(tmp_path):
    fill(tmp_path, ["a_z1.tif", "a_z2.tif", "a_z3.tif"])
    with pytest.raises(UserError, match="--along=Z"):
        open_movie(tmp_path)


@pytest.mark.parametrize("axes", ["TYX", "QYX", "ZYX"])
def test_numbered_movies_are_never_joined(tmp_path, axes):
    names = ["cell1.tif", "cell2.tif", "cell10.tif"]
    fill(tmp_path, names, (7, 5, 6), metadata={"axes": axes})
    (tmp_path / "cell3.tif").write_text("broken")
    assert [path.name for path in find_movies(tmp_path)] == [*names[:2], "cell3.tif", names[2]]
    with pytest.raises(UserError, match="4 separate movies"):
        open_movies(tmp_path)


def test_folders_of_frames_in_a_folder_are_a_batch(tmp_path):
    for position in ("Pos0", "Pos1"):
        (tmp_path / position).mkdir()
        fill(tmp_path / position, ["t0.tif", "t1.tif"])
    assert find_movies(tmp_path) == [tmp_path / "Pos0", tmp_path / "Pos1"]


def test_a_channel_in_every_other_frame_is_missing_between(tmp_path):
    fill(tmp_path, ["t0_c0.tif", "t1_c0.tif", "t2_c0.tif", "t0_c1.tif", "t2_c1.tif"])
    movie = open_movie(tmp_path)
    assert corner(movie).tolist() == [[0, 3], [1, 0], [2, 4]]
    assert np.argwhere(movie.missing).tolist() == np.argwhere(~movie.measured).tolist() == [[1, 0, 1]]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["t0.tif", "t1.tif", "t3.tif"], "hole.*t2 is missing"),
        (["a001.tif", "a002.tif", "a009.tif"], "hole.*3 is missing"),
        (["cell1_001.tif", "cell1_002.tif", "cell1_009.tif", "cell2_001.tif", "cell2_002.tif"], "hole"),
        (["t0_z0.tif", "t0_z1.tif", "t1_z0.tif"], "hole"),
        (["t1.tif", "t01.tif", "t2.tif"], "same number"),
        ([], "no movies or frames"),
    ],
)
def test_bad_numbering_is_refused(tmp_path, names, cause):
    fill(tmp_path, names)
    with pytest.raises(UserError, match=cause):
        open_movies(tmp_path)


@pytest.mark.parametrize("odd", [np.zeros((5, 7), np.uint16), np.zeros((5, 6), np.uint8)])
def test_mixed_frames_are_refused(tmp_path, odd):
    fill(tmp_path, ["t0.tif", "t1.tif"])
    tifffile.imwrite(tmp_path / "t2.tif", odd)
    with pytest.raises(UserError, match="differ in size or type: t2.tif"):
        open_movies(tmp_path)


def test_a_bad_frame_is_named(tmp_path):
    fill(tmp_path, ["t0.tif", "t1.tif", "t2.tif"])
    cut(tmp_path / "t0.tif", 0.9)
    with pytest.raises(UserError, match="t0.tif: it is cut short"):
        open_movies(tmp_path)


def test_our_own_folder_misses_its_last_frames(tmp_path):
    for file in save(tmp_path / "out", calibrated()).glob("t004*"):
        file.unlink()
    with pytest.raises(UserError, match="t004_z000.tif is missing"):
        open_movies(tmp_path / "out")


@pytest.mark.parametrize(("samples", "dtype"), [(1, "uint8"), (1, "uint16"), (3, "uint16"), (4, "uint8")])
def test_png_frames_keep_their_depth(tmp_path, samples, dtype):
    pixels = noise((2, 5, 6, samples), dtype)
    for t, frame in enumerate(pixels):
        (tmp_path / f"t{t}.png").write_bytes(imagecodecs.png_encode(frame.squeeze()))
    np.testing.assert_array_equal(open_movie(tmp_path), pixels.transpose(0, 3, 1, 2).squeeze(), strict=True)


def test_jpeg_frames(tmp_path):
    for t in range(2):
        Image.fromarray(np.full((8, 8), 100 * t, np.uint8)).save(tmp_path / f"t{t}.JPG")
    assert corner(open_movie(tmp_path)).tolist() == [0, 100]
