import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from movie_samples import ENDINGS, calibrated, marked, noise, save

from wcell_tf.errors import UserError
from wcell_tf.movies import atomic_output, check_output, create_movie, find_movies, open_movie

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
    with pytest.raises(KeyboardInterrupt), create_movie(path, movie, overwrite=True) as write:
        write(0, 0, movie.read(1, 0))
        raise KeyboardInterrupt
    with (
        pytest.raises(RuntimeError, match="2 frames .* never written"),
        create_movie(path, movie, overwrite=True) as write,
    ):
        write(0, 0, movie.read(1, 0))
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
    with pytest.raises(UserError, match="exists"), create_movie(tmp_path / "out.tif", movie, overwrite=False) as write:
        for t in range(3):
            write(t, 0, movie.read(t, 0))
        (tmp_path / "out.tif").write_text("mine")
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
            check_output(output, open_movie(source), overwrite=True)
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
        check_output(tmp_path / name, marked(noise((2, 5, 6), dtype), "TYX"), overwrite=False)
    assert names(tmp_path) == ["file"]


def test_too_little_space_is_refused_at_the_start(tmp_path, movie, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(UserError, match="disk is too full"):
        check_output(tmp_path / "out.tif", movie, overwrite=False)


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
        "with create_movie(sys.argv[1], from_array(numpy.ones((2, 5, 6), 'u1'), 'TYX'), overwrite=False): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "out.tif"], check=True, cwd=Path(__file__).parents[2])
    assert [name[0] for name in names(tmp_path)] == ["."]
    with pytest.raises(UserError, match="no movies"):
        find_movies(tmp_path)
    save(tmp_path / "out.tif", movie)
    assert names(tmp_path) == ["out.tif"]


def test_atomic_output_never_puts_a_file_in_a_folders_place(tmp_path):
    (tmp_path / "report" / "mine").mkdir(parents=True)
    with pytest.raises(UserError, match="cannot write"), atomic_output(tmp_path / "report") as temporary:
        temporary.write_text("new")
    assert (names(tmp_path), names(tmp_path / "report")) == (["report"], ["mine"])
