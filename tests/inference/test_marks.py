"""No plane is marked as measured that was not, and no content is thrown away."""

import dataclasses

import numpy as np
import pytest
import tifffile

from wcell_tf import from_array, interpolate_movie, open_movie, save_movie

RAMP = (100 + 10 * np.arange(13)[:, None, None, None] + np.random.default_rng(0).uniform(0, 5, (2, 6, 6))).astype("f4")


def padded(padding, every=3, first=0):
    """Two channels, of which the second was taken every so often."""
    pixels, taken = RAMP.copy(), np.arange(13) % every == first
    latest = np.maximum.accumulate(np.arange(13) * taken)
    pixels[~taken, 1] = RAMP[latest[~taken], 1] if padding == "repeat" else padding
    return pixels, np.flatnonzero(taken)


@pytest.mark.parametrize("padding", [0, 100, np.nan, "repeat"])
@pytest.mark.parametrize(("every", "first"), [(2, 0), (3, 0), (12, 0), (3, 1)])
def test_a_padded_channel_is_computed_and_marked_so(padding, every, first):
    pixels, taken = padded(padding, every, first)
    taken = np.union1d(taken, [0]) if padding == "repeat" else taken
    slow = interpolate_movie(pixels, "blend", axes="TCYX")
    assert slow.measured[:, 0, 0].all() and np.flatnonzero(slow.measured[:, 0, 1]).tolist() == taken.tolist()
    inner = slice(taken[0], taken[-1] + 1)
    np.testing.assert_allclose(np.asarray(slow)[inner], RAMP[inner], rtol=1e-6)
    assert f"{13 - len(taken)} planes were never taken" in slow.notes[0]


def test_padding_in_volumes_and_along_z_is_found_too():
    pixels, taken = padded(0)
    volumes = np.stack([pixels, pixels * 2], 1)
    for array, axes, along in ((volumes, "TZCYX", "T"), (volumes, "ZTCYX", "Z")):
        measured = np.moveaxis(
            interpolate_movie(array, "blend", 2, axes=axes, along=along).measured, "TZ".index(along), 0
        )
        assert np.flatnonzero(measured[:, 1, 1]).tolist() == (2 * taken).tolist()
    across = interpolate_movie(volumes, "blend", 2, axes="TZCYX", along="Z")
    assert across.missing[1, :, 1].all() and not across.missing[0].any() and not across.measured[1, :, 1].any()


@pytest.mark.parametrize("frames", [[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 1, 2, 3], [0, 0, 1, 1, 1, 2, 3, 3]])
def test_a_still_or_irregular_movie_is_left_alone(frames):
    assert interpolate_movie(RAMP[frames, 0], "blend", 2).measured[::2].all()


def test_fill_none_takes_padding_as_measured():
    slow = interpolate_movie(padded(0)[0], "blend", 2, axes="TCYX", fill="none")
    assert slow.measured[::2].all()
    np.testing.assert_array_equal(np.asarray(slow)[::2], padded(0)[0])


def test_fill_none_leaves_absent_planes_missing_and_fades_nothing_towards_them(tmp_path):
    for t, c in np.ndindex(3, 2):
        if (t, c) != (1, 1):
            tifffile.imwrite(tmp_path / f"t{t}_c{c}.tif", RAMP[t, c])
    slow = interpolate_movie(tmp_path, "blend", 2, fill="none")
    assert slow.missing[:, 0, 1].tolist() == [False, True, True, True, False] and not np.asarray(slow)[1:4, 1].any()
    np.testing.assert_allclose(interpolate_movie(tmp_path, "blend"), RAMP[:3], rtol=1e-6)


@pytest.mark.parametrize("how", ["resampled", "resampled twice", "thinned", "trimmed"])
def test_frames_whose_sources_are_gone_count_as_content(tmp_path, how):
    pixels = RAMP[:1, 0].repeat(13, 0) + np.arange(13, dtype="float32")[:, None, None]
    pixels[1] += 1000
    movie = dataclasses.replace(from_array(pixels, "TYX"), interval=1.0)
    first = interpolate_movie(movie, "blend", **({"interval": 0.8} if "resampled" in how else {"factor": 4}))
    if how == "resampled twice":
        first = interpolate_movie(first, "blend", 2)
    if how in ("thinned", "trimmed"):  # as Fiji's Make Substack does
        kept = np.s_[::3] if how == "thinned" else np.s_[5:]
        cut = from_array(np.asarray(first)[kept], "TYX")
        first = dataclasses.replace(cut, computed=first.computed[kept], provenance=first.provenance)
    save_movie(first, tmp_path / "first.tif")
    again = interpolate_movie(open_movie(tmp_path / "first.tif"), "blend", 2)
    np.testing.assert_array_equal(np.asarray(again)[::2], first)
    np.testing.assert_array_equal(again.measured[::2], first.measured)
    assert np.asarray(again).max() > 700
