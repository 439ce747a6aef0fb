"""ImageJ opens our files, and we open what ImageJ makes of them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from movie_samples import FIRE, calibrated, marked, noise, save

from wcell_tf.movies import Channel, open_movie
from wcell_tf.movies.movie import OtherScale
from wcell_tf.movies.writers import tiff_pages

IMAGEJ = Path("/usr/share/java/ij.jar")
pytestmark = pytest.mark.skipif(
    not (IMAGEJ.exists() and shutil.which("java") and shutil.which("xvfb-run")), reason="needs ImageJ, Java and Xvfb"
)

# Reports on the last plane of each file and the label a frame before it, and saves the file again.
MACRO = """
folder = getArgument();
names = getFileList(folder + "/ours");
for (i = 0; i < names.length; i++) {
    open(folder + "/ours/" + names[i]);
    saveAs("tiff", folder + "/resaved/" + names[i]);
    Stack.getDimensions(width, height, channels, slices, frames);
    Stack.getUnits(x_unit, y_unit, z_unit, t_unit, value_unit);
    getVoxelSize(x, y, z, unit);
    if (frames > 1) setSlice(nSlices - channels * slices); else setSlice(2);
    label = getInfo("slice.label");
    setSlice(nSlices);
    value = getPixel(3, 2);
    red = -1;
    if (bitDepth() == 24) value = value & 0xffffff;
    else { value = calibrate(value); getLut(reds, greens, blues); red = reds[200]; }
    getMinAndMax(low, high);
    print(names[i] + "|" + frames + " " + slices + " " + channels + "|" + d2s(value, 3) + "|" + label + "|"
        + d2s(x, 4) + " " + x_unit + "|" + d2s(z, 4) + "|" + Stack.getFrameInterval() + " " + t_unit + "|"
        + red + " " + low + " " + high);
    if (names[i] == "uint8.tif") {
        run("Make Substack...", "channels=2 slices=1-3 frames=2-4");
        saveAs("tiff", folder + "/substack.tif");
    }
    run("Close All");
}
"""


@pytest.fixture(scope="module")
def movies():
    single = {"channels": (Channel("GFP", FIRE, (-20, 100)),), "interval": 2.0}
    return {
        **{f"{dtype}.tif": calibrated(dtype) for dtype in ("uint8", "uint16", "float32")},
        "int16.tif": marked(noise((3, 6, 8), "int16"), "TYX", **single),
        "palette.tif": marked(noise((3, 6, 8), "uint8"), "TYX", channels=(Channel(lut=FIRE),)),
        "rgb.tif": marked(noise((3, 6, 8, 3), "uint8"), "TYXS"),
        "rgba.tif": marked(noise((3, 6, 8, 4), "uint8"), "TYXS"),
        "degrees.tif": marked(noise((3, 6, 8)), "TYX", other_scale=OtherScale("deg", 0.5, 0.5)),
        "one_header.tif": calibrated(),
        "labels.ome.tif": marked(noise((3, 6, 8)), "TYX"),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("imagej")


@pytest.fixture(scope="module")
def seen(movies, folder):
    for name, movie in movies.items():
        with pytest.MonkeyPatch.context() as patch:
            if name == "one_header.tif":
                patch.setattr(tiff_pages, "CLASSIC_TIFF_BYTES", 0)
            save(folder / "ours" / name, movie)
    (folder / "resaved").mkdir()
    (folder / "report.ijm").write_text(MACRO)
    java = ["java", f"-Duser.home={folder}", "-Dfile.encoding=UTF-8", "-cp", IMAGEJ, "ij.ImageJ", "-port0"]
    command = ["xvfb-run", "-a", "timeout", "40", *java, "-batch", folder / "report.ijm", folder]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True).stdout
    rows = [line.split("|") for line in output.splitlines() if "|" in line]
    keys = ("sizes", "value", "label", "pixel", "z_step", "interval", "display")
    return {name: dict(zip(keys, values, strict=True)) for name, *values in rows}


@pytest.mark.parametrize("name", ["uint8.tif", "uint16.tif", "float32.tif", "one_header.tif"])
def test_imagej_shows_a_hyperstack_with_its_calibration_and_marks(movies, seen, name):
    report = seen[name]
    assert report["sizes"] == "5 3 2"
    assert float(report["value"]) == pytest.approx(movies[name].read(4, 2)[1, 2, 3], abs=1e-3)
    assert report["label"].startswith("computed; t=90 s")
    assert (report["pixel"], report["z_step"], report["interval"]) == ("125.0000 nm", "2.0000", "0.5 min")
    assert report["display"] == f"{FIRE[2, 200]} 5 100"


def test_imagej_shows_signed_values_and_a_lone_channels_table(movies, seen):
    assert float(seen["int16.tif"]["value"]) == movies["int16.tif"].read(2, 0)[0, 2, 3]
    assert seen["int16.tif"]["display"] == f"{FIRE[0, 200]} -20 100"
    assert seen["palette.tif"]["display"].startswith(f"{FIRE[0, 200]} ")


@pytest.mark.parametrize("name", ["rgb.tif", "rgba.tif"])
def test_imagej_shows_colour(movies, seen, name):
    assert seen[name]["sizes"] == "3 1 1"
    assert float(seen[name]["value"]) == int.from_bytes(movies[name].read(2, 0)[:3, 2, 3].tobytes())


def test_imagej_shows_a_unit_that_is_no_length(seen):
    assert seen["degrees.tif"]["pixel"] == "0.5000 deg"


def test_imagej_shows_the_marks_of_an_ome_tiff(seen):
    assert seen["labels.ome.tif"]["label"] == "computed"


@pytest.mark.parametrize("name", ["uint8.tif", "uint16.tif", "int16.tif", "float32.tif", "rgb.tif"])
def test_a_file_that_imagej_saved_again_keeps_everything(movies, seen, folder, name):
    movie, back = movies[name], open_movie(folder / "resaved" / name)
    np.testing.assert_array_equal(back, movie, strict=True)
    np.testing.assert_array_equal(back.computed, movie.computed)
    np.testing.assert_array_equal(back.times, movie.times)
    assert (back.provenance, back.interval, back.rgb) == (movie.provenance, movie.interval, movie.rgb)
    assert back.pixel_um == pytest.approx(movie.pixel_um)
    if movie.channels:
        assert [(c.name, c.display_range) for c in back.channels] == [(c.name, c.display_range) for c in movie.channels]


def test_a_substack_keeps_its_marks_times_and_channel(movies, seen, folder):
    back = open_movie(folder / "substack.tif")
    np.testing.assert_array_equal(back, np.asarray(movies["uint8.tif"])[1:4, :, 1])
    assert back.computed[:, 0, 0].tolist() == [True, False, True]
    assert back.times.tolist() == [30, 60, 90]
    assert back.channels[0].name == "DIC"
