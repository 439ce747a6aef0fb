import numpy as np
import pytest
from check_samples import PLACES, SIDE, blobs, drifting
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from wcell_tf.metrics.noise import continuity, noise_level
from wcell_tf.metrics.objects import Finder, match, peaks_kept, traces
from wcell_tf.metrics.restoration import score

EVERYWHERE = np.ones((SIDE, SIDE), bool)


def test_half_the_error_gains_six_decibels():
    true = drifting().astype(float)
    error = np.random.default_rng(1).normal(0, 5, true.shape)
    assert score(true + error, true + 2 * error, true).gain_db == pytest.approx(20 * np.log10(2))


def test_blur_earns_gain_but_nothing_beyond_blur():
    true, other = (drifting(seed=seed).astype(float) for seed in (0, 1))
    scores = score(ndimage.gaussian_filter(other, (0, 0.4, 0.4)), other, true)
    assert scores.gain_db > 0.5
    assert abs(scores.beyond_blur_db) < 0.1


def test_fading_lowers_contrast_in_proportion():
    true = drifting().astype(float)
    assert score(0.5 * true, true, true).contrast == pytest.approx(0.5, rel=1e-4)


@given(arrays("uint8", array_shapes(min_dims=3, max_dims=3, max_side=4)))
def test_identical_stacks_score_as_equal(frames):
    assert score(frames, frames, frames) == (0, 0, 1)
    assert np.isfinite([score(frames, frames + 1.0, frames), score(frames + 1.0, frames, 0 * frames)]).all()


def test_noise_is_found_under_motion_still_texture_and_nan():
    frames = drifting(speed=0.5) + np.random.default_rng(1).uniform(0, 500, (SIDE, SIDE))
    frames[:, :5] = np.nan
    assert noise_level(frames) == pytest.approx(10, rel=0.03)


def test_likeness_is_the_correlation_of_neighbours():
    random = np.random.default_rng(0)
    frames = [random.normal(size=(32, 32))]
    for _ in range(199):
        frames.append(0.6 * frames[-1] + 0.8 * random.normal(size=(32, 32)))
    ordered, shuffled = continuity([np.array(frames)]), continuity([random.permutation(frames)])
    assert ordered == (pytest.approx(0.6, abs=0.03), 0)
    assert abs(shuffled.likeness) < 0.05 and shuffled.chance > 0.001


@pytest.mark.parametrize("sign", [1, -1])
def test_bright_and_dark_objects_are_found_where_they_are(sign):
    true, shifted = sign * blobs(PLACES), sign * blobs(PLACES + (0.3, 0.4))
    find = Finder.fit(true[None], noise=1)
    np.testing.assert_allclose(find(true, EVERYWHERE).centres, PLACES, atol=0.05)
    found = match(find(true, EVERYWHERE), find(shifted, EVERYWHERE))
    np.testing.assert_allclose(found.distances, [0.5] * 4, atol=0.03)
    assert (found.lost, found.invented) == (0, 0)


def test_lost_and_invented_objects_are_counted():
    find = Finder.fit(blobs(PLACES)[None], noise=1)
    three, two, none = (find(frame, EVERYWHERE) for frame in (blobs(PLACES[:3]), blobs(PLACES[2:]), 0 * blobs(PLACES)))
    assert match(three, two)[:5] == (3, 2, 3, 2, 1)
    assert match(three, none)[:5] == (3, 0, 3, 3, 0)


def test_traces_follow_labels_and_skip_those_that_vanish():
    labels = np.zeros((3, 4, 4), int)
    labels[[0, 1, 2], 0, [0, 1, 2]] = 70_000
    labels[0, 3, 3] = 2
    true = 10.0 + (labels > 0) * np.array([1, 2, 3])[:, None, None]
    np.testing.assert_allclose(traces(true, true + 1, labels, 1), [[[1, 2, 3]], [[2, 3, 4]]])


def test_peaks_report_the_height_they_keep():
    true = 10 + np.random.default_rng(0).normal(0, 0.01, 40)
    restored = true.copy()
    true[[10, 30]] += 8
    restored[[10, 31]] += 2, 8
    np.testing.assert_allclose(peaks_kept(true, restored), [0.25, 1], atol=0.01)
