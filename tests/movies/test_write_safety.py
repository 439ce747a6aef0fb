import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from movie_samples import ENDINGS, calibrated, marked, noise, save

from wcell_tf.errors import UserError
from wcell_tf.files import Output, check_apart
from wcell_tf.movies import find_movies, open_movie

pytest.importorskip("zarr")


@pytest.fixture
def movie():
    return marked(noise((3, 5, 6)), "TYX")


def names(folder):
    return sorted(entry.name for entry in folder.iterdir())


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_output_is_replaced_only_on_request(tmp_path, movie, ending):
    path = save(tmp_path / "new" / f"out{ending}", calibrated())
    with pytest.raises(UserError, match="exists; pass --overwrite"):
        save(path, movie)
    np.testing.assert_array_equal(open_movie(save(path, movie, overwrite=True)), movie)
    assert names(path.parent) == [path.name]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_run_leaves_the_old_output(tmp_path, movie, ending):
    path = save(tmp_path / f"out{ending}", movie)

    def stop(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save(path, calibrated(), overwrite=True, progress=stop)
    assert names(tmp_path) == [path.name]
    np.testing.assert_array_equal(open_movie(path), movie)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_folder_with_anything_of_the_users_is_never_replaced(tmp_path, movie, ending):
    path = tmp_path / f"out{ending}"
    if ending.endswith(".tif"):
        path.mkdir()
    else:
        save(path, movie)
    (path / "thesis.txt").write_text("mine")
    with pytest.raises(UserError, match="is a folder|never replaced"):
        save(path, movie, overwrite=True)
    assert (path / "thesis.txt").read_text() == "mine"


def test_an_output_that_appears_during_the_run_is_kept(tmp_path, movie):
    with pytest.raises(UserError, match="exists"):
        save(tmp_path / "out.tif", movie, progress=lambda now: now.done and (tmp_path / "out.tif").write_text("mine"))
    assert (tmp_path / "out.tif").read_text() == "mine"


def test_the_input_is_never_the_output(tmp_path, movie):
    file, folder = save(tmp_path / "data" / "in.tif", movie), save(tmp_path / "frames", movie)
    (tmp_path / "soft.tif").symlink_to(file)
    (tmp_path / "hard.tif").hardlink_to(file)
    for source, output, cause in [
        (file, file, "is the input"),
        (file, tmp_path / "soft.tif", "is the input"),
        (file, tmp_path / "hard.tif", "is the input"),
        (file, tmp_path / "data", "contains the input"),
        (folder, folder, "is the input"),
        (folder, folder / "deep" / "out.tif", "inside the input"),
    ]:
        with pytest.raises(UserError, match=cause):
            save(output, open_movie(source), overwrite=True)
    assert not (folder / "deep").exists()


@pytest.mark.parametrize(
    ("name", "dtype", "cause"),
    [
        ("out.avi", "uint8", "end the name in .tif"),
        ("out.tif", "int8", r"cannot hold int8.*\.ome\.tif"),
        ("out.tif", "float64", r"cannot hold float64.*\.ome\.tif"),
        ("out.ome.tif", "int64", r"cannot hold int64.*\.ome\.zarr"),
        ("file/out.tif", "uint8", "a file is in the way"),
        ("x" * 300 + ".tif", "uint8", "cannot write"),
    ],
)
def test_a_bad_output_is_refused_at_the_start(tmp_path, name, dtype, cause):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=cause):
        save(tmp_path / name, marked(noise((2, 5, 6), dtype), "TYX"), overwrite=False)
    assert names(tmp_path) == ["file"]


def test_too_little_space_is_refused_at_the_start(tmp_path, movie, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(UserError, match="disk is too full"):
        save(tmp_path / "out.tif", movie, overwrite=False)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_disk_that_fills_up_gives_one_line_and_leaves_nothing(tmp_path, movie, monkeypatch, ending):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr("zarr.Array.__setitem__", full)
    with pytest.raises(UserError, match=f"^cannot write {tmp_path}/out{ending}: the disk is full$"):
        save(tmp_path / f"out{ending}", movie)
    assert names(tmp_path) == []


def test_what_a_killed_run_leaves_is_hidden_and_cleared_by_the_next(tmp_path, movie):
    script = (
        "import os, sys, numpy; from wcell_tf.movies import *\n"
        "movie = from_array(numpy.ones((2, 5, 6), 'u1'), 'TYX')\n"
        "save_movie(movie, sys.argv[1], progress=lambda p: p.done and os._exit(0))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "out.tif"], check=True, cwd=Path(__file__).parents[2])
    assert [name[0] for name in names(tmp_path)] == ["."]
    with pytest.raises(UserError, match="no movies"):
        find_movies(tmp_path)
    save(tmp_path / "out.tif", movie)
    assert names(tmp_path) == ["out.tif"]


def test_a_file_and_a_folder_never_take_each_others_place(tmp_path, movie):
    (tmp_path / "report" / "mine").mkdir(parents=True)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UserError, match="is a folder"):
        Output(tmp_path / "report", overwrite=True).write_text("new")
    with pytest.raises(UserError, match="never replaced"):
        save(tmp_path / "notes", movie, overwrite=True)
    assert (names(tmp_path), names(tmp_path / "report")) == (["notes", "report"], ["mine"])


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_second_writer_is_refused_and_spoils_nothing(tmp_path, movie, ending):
    (tmp_path / "link").symlink_to(tmp_path)

    def intrude(progress):
        if progress.done == 2:
            with pytest.raises(UserError, match="another run is writing"):
                save(tmp_path / f"link/out{ending}", calibrated(), overwrite=True)

    np.testing.assert_array_equal(open_movie(save(tmp_path / f"out{ending}", movie, progress=intrude)), movie)
    assert names(tmp_path) == ["link", f"out{ending}"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_links_are_written_through(tmp_path, movie, ending):
    (tmp_path / "disk").mkdir()
    link = tmp_path / f"out{ending}"
    link.symlink_to(f"disk/real{ending}")
    for written in (calibrated(), movie):
        save(link, written, overwrite=True)
    assert link.is_symlink() and names(tmp_path / "disk") == [f"real{ending}"]
    np.testing.assert_array_equal(open_movie(link), movie)


def test_an_empty_folder_is_filled_and_stays_the_same_folder(tmp_path, movie):
    before = tmp_path.stat().st_ino
    np.testing.assert_array_equal(open_movie(save(tmp_path, movie)), movie)
    assert tmp_path.stat().st_ino == before and not list(tmp_path.glob(".*"))


def test_staging_is_as_open_as_any_folder(tmp_path):
    (tmp_path / "plain").mkdir()
    with Output(tmp_path / "out").staged() as made:
        made.touch()
        modes = {folder.stat().st_mode for folder in made.parents if tmp_path in folder.parents}
    assert modes == {(tmp_path / "plain").stat().st_mode}


@pytest.mark.parametrize("pair", [("out", "out/u.tif"), ("a/b/c.tif", "a"), ("OUT.tif", "x/../out.tif")])
def test_outputs_that_would_swallow_each_other_are_refused(tmp_path, pair):
    with pytest.raises(UserError, match="inside|different"):
        check_apart([tmp_path / pair[0], tmp_path / "out-2", tmp_path / "a.b", tmp_path / pair[1]])


@pytest.mark.parametrize("ending", ENDINGS)
def test_planes_that_were_never_taken_are_not_saved_as_measured(tmp_path, ending):
    missing = np.zeros((5, 3, 2), bool)
    missing[2, :, 1] = True
    movie = replace(calibrated(), missing=missing)
    back = open_movie(save(tmp_path / f"out{ending}", movie))
    np.testing.assert_array_equal([back.missing, back.computed], [missing, movie.computed])


def test_a_dot_within_a_name_is_no_ending(tmp_path, movie):
    assert save(tmp_path / "drug_0.5uM", movie).is_dir()
