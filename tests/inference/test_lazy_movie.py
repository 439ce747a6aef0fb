import dataclasses
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import camera, spots

from wcell_tf import UserError, from_array, interpolate_movie, open_movie, save_movie
from wcell_tf.inference.job import Job


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(100, 200, shape).astype("float32")


@pytest.fixture
def batches(monkeypatch):
    """The windows of each call that computes."""
    calls, compute = [], Job.compute
    monkeypatch.setattr(Job, "compute", lambda job, windows: calls.append(windows) or compute(job, windows))
    return calls


@given(
    st.integers(2, 7), st.integers(2, 4), st.integers(2, 20), st.sampled_from("TZ"), st.randoms(use_true_random=False)
)
def test_any_order_of_reading_gives_the_linear_blend(frames, slices, factor, along, random):
    pixels, axis = noise(frames, slices, 2, 3, 4), "TZ".index(along)
    slow = interpolate_movie(pixels, "blend", factor, axes="TZCYX", along=along)
    positions = np.arange(slow.sizes[axis]) / factor
    expected = np.apply_along_axis(lambda line: np.interp(positions, np.arange(len(line)), line), axis, pixels)
    places = list(np.ndindex(slow.sizes[:2]))
    for t, z in [*random.sample(places, len(places) // 2), *places]:
        np.testing.assert_allclose(slow.read(t, z), expected[t, z], rtol=1e-6)
    np.testing.assert_allclose(slow, expected, rtol=1e-6)
    assert (slow.measured == np.expand_dims(positions % 1 == 0, (1 - axis, 2))).all()


def test_a_frame_costs_its_own_gap_however_long_the_movie(batches):
    pixels, read = noise(2000, 16, 16), []
    movie = from_array(pixels, "TYX")
    slow = interpolate_movie(
        dataclasses.replace(movie, read=lambda t, z: read.append(t) or movie.read(t, z)), "blend", 4
    )
    assert len(read) <= 5
    read.clear()
    for t in (4001, 4003, 4002, 4004):
        slow.read(t, 0)
    assert sorted(read) == [999, 1000, 1001, 1002] and [len(batch) for batch in batches] == [1]


@pytest.mark.parametrize("how", ["array", "time points", "slices"])
def test_reading_in_order_computes_each_gap_once_and_in_batches(batches, how):
    slow = interpolate_movie(noise(41, 3, 8, 8), "blend", 4, axes="TZYX", along="Z" if how == "slices" else "T")
    np.asarray(slow) if how == "array" else [slow.read(t, z) for t, z in np.ndindex(slow.sizes[:2])]
    windows = [window for batch in batches for window in batch]
    assert len(windows) == len(set(windows)) == (82 if how == "slices" else 120) and len(batches) <= 4


def test_every_interface_gives_the_same_frames(default, tmp_path):
    dask_array = pytest.importorskip("dask.array")
    pixels = np.stack([camera(spots(range(9), seed=seed)) for seed in range(2)], 1)
    pixels[np.arange(9) % 4 > 0, 1] = 0
    slow = interpolate_movie(pixels, "default", 3, axes="TCYX")
    expected = default.interpolate(pixels, 3, "TCYX")
    with ThreadPoolExecutor(3) as pool:
        backwards = list(pool.map(slow.read, range(24, -1, -1), [0] * 25))
    save_movie(slow, tmp_path / "slow.ome.tif")
    chunked = default.interpolate(dask_array.from_array(pixels, (2, 1, 32, 80)), 3, "TCYX")
    for frames in (backwards[::-1], slow.to_dask(), chunked, open_movie(tmp_path / "slow.ome.tif")):
        differences = np.abs(np.asarray(frames).astype(int) - expected)
        assert differences.max() <= 1 and differences.mean() < 1e-3  # a batch's size changes float32's last digit


def test_a_dask_array_is_not_read_before_it_is_asked_for(blend):
    dask_array = pytest.importorskip("dask.array")
    pixels, read = noise(2, 5, 4, 3, 6, 6), []
    lazy = dask_array.from_array(pixels, 2).map_blocks(lambda x: read.append(1) or x, meta=pixels[:0])
    results = {along: blend.interpolate(lazy, 3, "PTZCYX", along=along) for along in "TZ"}
    assert not read
    for along, result in results.items():
        np.testing.assert_array_equal(result, blend.interpolate(pixels, 3, "PTZCYX", along=along))


def test_a_saved_result_has_marks_calibration_and_provenance(tmp_path):
    movie = dataclasses.replace(from_array(noise(3, 8, 8), "TYX"), interval=6.0, pixel_um=(0.5, 0.5))
    seen = []
    save_movie(interpolate_movie(movie, "blend", np.int64(3)), tmp_path / "slow.tif", progress=seen.append)
    back = open_movie(tmp_path / "slow.tif")
    assert (back.interval, back.pixel_um, np.flatnonzero(back.measured).tolist()) == (2, (0.5, 0.5), [0, 3, 6])
    assert (back.provenance["model"], back.provenance["factor"]) == ("blend", 3)
    assert [(each.done, each.total) for each in seen] == [(done, 7) for done in range(8)]
    with pytest.raises(UserError, match="is the input"):
        save_movie(interpolate_movie(back, "blend", 2), tmp_path / "slow.tif", overwrite=True)


def test_motion_leads_to_where_the_spots_were(default):
    slow = interpolate_movie(camera(spots(range(4), velocity=(2, -4))), default, 4)
    motion, on_spots = slow.motion(5), spots([1.25], velocity=(2, -4))[0] > 0.5
    assert (motion.ends.tolist(), motion.t.tolist()) == ([[1, 2]], [0.25])
    np.testing.assert_allclose(np.median(motion.displacements[0][:, on_spots], 1), [[-0.5, 1], [1.5, -3]], atol=0.3)
    assert slow.motion(4).ends.tolist() == [[1, 1]] and not slow.motion(4).displacements.any()


def test_what_was_not_asked_for_is_refused_by_name():
    slow = interpolate_movie(noise(3, 8, 8), "blend", 2)
    with pytest.raises(UserError, match="errors=True"):
        slow.errors  # noqa: B018
    with pytest.raises(UserError, match="displacements"):
        slow.motion(1)
    with pytest.raises(IndexError):
        slow.read(5, 0)


def test_a_frame_that_cannot_be_read_spoils_only_its_own_gaps():
    movie = from_array(noise(20, 8, 8), "TYX")

    def read(t, z):
        if t == 10:
            raise UserError("frame 10 is damaged")
        return movie.read(t, z)

    slow = interpolate_movie(dataclasses.replace(movie, read=read), "blend", 2)
    with pytest.raises(UserError, match="damaged"):
        np.asarray(slow)
    np.testing.assert_allclose(slow.read(1, 0), (movie.read(0, 0) + movie.read(1, 0)) / 2, rtol=1e-6)


def test_a_caller_may_change_a_frame_and_frees_the_movie_by_dropping_it():
    slow = interpolate_movie(noise(3, 8, 8), "blend", 2)
    expected = np.asarray(slow)
    for t in (0, 1):
        slow.read(t, 0)[:] = 0
    np.testing.assert_array_equal([slow.read(t, 0)[0] for t in range(5)], expected)
    reader = weakref.ref(slow.reader)
    gc.disable()
    try:
        del slow
        assert reader() is None
    finally:
        gc.enable()
