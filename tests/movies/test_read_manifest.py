"""The real files in ../shared/formats: their stated truth, and the pixels that each format's own library reads."""

import json
import os
import shutil

import numpy as np
import pytest
import tifffile
from movie_samples import cut

from wcell_tf.errors import UserError
from wcell_tf.movies import find_movies, open_movie, open_movies, select_movies

CASES = 23


def tiff(path, **flags):
    with tifffile.TiffFile(path, **flags) as file:
        return [series.asarray() for series in file.series]


def frames(folder, pattern, count):
    return np.stack([tifffile.imread(folder / pattern.format(t)) for t in range(count)])


def reference(path):
    """The usable movies, with their axes in TZCYX order."""
    match path.name:
        case "metamorph_stale_imagej_header.stk":
            return tiff(path, is_imagej=False)
        case "micromanager_2pos_MMStack.ome.tif":
            return list(tiff(path)[0].swapaxes(0, 1))
        case "scanimage5_interleaved_2ch.tif":
            return [tiff(path)[0].reshape(3, 2, 512, 512)]
        case "prairie_ome_deltat_only":
            return tiff(min(path.iterdir()))
        case "folder_tif_unpadded":
            return [frames(path, "C1-MAX_mitosis_t{}.tif", 12)]
        case "folder_tif_two_positions":
            return [frames(path, f"P{position}_T{{}}.tif", 6) for position in (1, 2)]
        case "folder_png_with_readme":
            decode = pytest.importorskip("imagecodecs").png_decode
            return [np.stack([decode(file.read_bytes()) for file in sorted(path.glob("*.png"))]).transpose(0, 3, 1, 2)]
        case "zeiss_tczyx.czi":
            return [pytest.importorskip("czifile").imread(path).squeeze().swapaxes(1, 2)]
        case "nikon_tyx_period0.nd2":
            return [pytest.importorskip("nd2").imread(path)]
        case "leica_xzt_three_series.lif":
            return [pytest.importorskip("liffile").imread(path, image=1)]
        case "leica_tiles_tmzcyx.lif":
            return list(pytest.importorskip("liffile").imread(path).swapaxes(0, 1))
        case "ngff04_tyx.ome.zarr":
            return [pytest.importorskip("zarr").open_array(path / "0", mode="r")[:]]
        case "ngff05_tczyx.ome.zarr":
            return [pytest.importorskip("zarr").open_array(path / "0", mode="r")[:].swapaxes(1, 2)]
    return tiff(path)[:1]


@pytest.fixture(params=range(CASES))
def case(request, shared):
    cases = json.loads((shared / "formats" / "manifest.json").read_text())
    assert len(cases) == CASES
    return cases[request.param] | {"path": shared / "formats" / cases[request.param]["file"]}


@pytest.mark.filterwarnings("ignore")
def test_each_case_is_read_as_the_manifest_says(case):
    truth, expected, pixels = case["truth"], case["expected"], reference(case["path"])
    assert find_movies(case["path"]) == [case["path"]]
    movies = open_movies(case["path"])
    if truth["time_axis"] is None:
        with pytest.raises(UserError, match=r"--along=Z.*--axes" if "--along" in expected else "no time axis"):
            select_movies(movies)
    else:
        movies, left_out = select_movies(movies)
        assert len(left_out) == (2 if "names those it left" in expected else 0)
    assert len({movie.name for movie in movies}) == len(movies) == len(pixels)
    for movie, array in zip(movies, pixels, strict=True):
        np.testing.assert_array_equal(movie, array)
        assert (movie.dtype, movie.sizes.t) == (truth["dtype"], truth["frames"])
        assert movie.interval == (truth["interval_s"] and pytest.approx(truth["interval_s"], rel=1e-4))
        assert (movie.pixel_um and movie.pixel_um[1]) == (
            truth["pixel_um"] and pytest.approx(truth["pixel_um"], rel=1e-4)
        )
        assert [channel.name for channel in movie.channels if channel.name] == (truth["channel_names"] or [])
        assert movie.computed is None
        if "which axis it assumed" in expected:
            assert "as time" in " ".join(movie.notes)
        if "by frame number" in expected:
            assert "frame numbers" in " ".join(movie.notes)


@pytest.mark.parametrize("fraction", [0.02, 0.4, 0.75])
def test_each_case_is_refused_when_cut_short(case, fraction, tmp_path, capfd, caplog):
    copy = tmp_path / case["file"]
    if case["path"].is_dir():
        shutil.copytree(case["path"], copy, copy_function=shutil.copyfile)
        pixel_files = [file for file in copy.rglob("*") if file.suffix in (".tif", ".png")]
        cut(max(pixel_files or [file for file in (copy / "0").rglob("0") if file.is_file()]), fraction / 4)
    else:
        cut(shutil.copyfile(case["path"], copy), fraction)
    with pytest.raises(UserError, match=f"^cannot read .*{case['file']}: [^\n]*$"):
        for movie in open_movies(copy):
            assert copy.suffix == ".zarr", "only compressed chunks may wait until they are read"
            np.asarray(movie)
    assert not caplog.records
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not os.access("/proc/self/fd", os.R_OK), reason="needs /proc")
def test_no_file_stays_open(case):
    movies = open_movies(case["path"])
    movies[0].read(0, 0)
    held = [os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")]
    assert not [file for file in held if case["file"] in file]


def test_a_depth_stack_can_be_named_time(shared):
    path = shared / "formats" / "ij_zstack_with_finterval.tif"
    assert open_movie(path, along="Z").z_step_um == 4
    as_time = open_movie(path, axes="tyx")
    assert (as_time.axes, as_time.interval, as_time.z_step_um) == ("TYX", pytest.approx(130.2626645), None)


def test_any_file_of_an_ome_set_opens_the_set_and_protects_it(shared):
    files = sorted((shared / "formats" / "prairie_ome_deltat_only").iterdir())
    movies = open_movies(files[5])
    assert len(movies) == 3
    assert {source for movie in movies for source in movie.sources} == set(files)


def test_series_picks_one_of_several(shared):
    path = shared / "formats" / "micromanager_2pos_MMStack.ome.tif"
    assert open_movie(path, series=1).name == "Pos1"
    assert open_movie(path, series=1).times[:2] == pytest.approx([1.891, 5.810])
    with pytest.raises(UserError, match="holds 2 movies.*--series"):
        open_movie(path)
    with pytest.raises(UserError, match="no series 2"):
        open_movie(path, series=2)


def test_a_folder_of_movies_is_a_batch(shared):
    folder = shared / "movies" / "train"
    assert set(find_movies(folder)) == set(folder.glob("*.tif"))


def test_a_folder_of_all_the_cases_lists_each(shared):
    folder = shared / "formats"
    assert set(find_movies(folder)) == set(folder.iterdir()) - {folder / "manifest.json"}
