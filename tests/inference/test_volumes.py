import dataclasses

import numpy as np
import pytest
from scenes import camera, rms, spots
from scipy import ndimage

from wcell_tf import UserError, from_array, interpolate_movie, load_model


def balls(places, shape=(20, 48, 48)):
    """Gaussian balls, from T x count x (z, y, x)."""
    z, y, x = np.indices(shape)
    return np.array(
        [
            sum(np.exp(-0.5 * (((z - c) / 1.5) ** 2 + ((y - b) / 3) ** 2 + ((x - a) / 3) ** 2)) for c, b, a in each)
            for each in places
        ]
    )


def test_objects_that_rise_and_sink_stay_whole_beside_one_that_stays(default):
    times = np.arange(5) / 2
    clean = balls([[(4 + 4 * t, 16, 16), (15 - 3 * t, 16, 60 + 3 * t), (10, 56, 40)] for t in times], (20, 72, 80))
    slow = interpolate_movie(camera(clean[::2], 500), default, 2, axes="TZYX")
    new = np.asarray(slow)[1] - 100.0
    for place in ((6, 16, 16), (13, 16, 61), (10, 56, 40)):
        assert new[place] == pytest.approx(500 * clean[1][place], rel=0.12)
    np.testing.assert_allclose(slow.motion(1, 6).slices[0, :, 16, 16], [-2, 2], atol=0.3)


@pytest.mark.parametrize("jump", [(2, 0, 0), (-6, 0, 0), (4, 12, -16)])
def test_a_focus_jump_moves_the_volume_whole(default, blend, jump):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(36, 100, 100)), (1, 2, 2))
    true = np.stack(
        [
            field[tuple(slice(8 + 10 * (a > 0) + k * d // 2, None) for a, d in enumerate(jump))][:18, :64, :64]
            for k in range(3)
        ]
    )
    clean = true / true.std() + 5
    kept = camera(clean[::2], 2000)
    ours, plain = (each.interpolate(kept, 2, "TZYX")[1] - (100 + 2000 * clean[1]) for each in (default, blend))
    assert rms(ours) < 0.45 * rms(plain)


def test_along_z_nuclei_come_and_go_better_than_in_a_blend(default, blend):
    places = np.random.default_rng(0).uniform(0, (21, 64, 64), (1, 40, 3))
    clean = balls(places, (21, 64, 64))[0]
    ours, plain = (
        each.interpolate(camera(clean)[::2], 2, along="Z") - (100 + 1000 * clean) for each in (default, blend)
    )
    assert rms(ours[1::2]) < 0.8 * rms(plain[1::2])


def test_the_default_model_picks_its_weights_by_the_axis(default):
    stack = camera(spots(range(3)))
    np.testing.assert_array_equal(
        *(each.interpolate(stack, 2, along="Z") for each in (default, load_model("default_z")))
    )
    in_time, in_depth = (interpolate_movie(stack, factor=2, along=along).provenance["weights"] for along in "TZ")
    assert in_time != in_depth


def test_each_time_points_slices_are_interpolated_on_their_own(default):
    stacks = np.stack([camera(spots(range(2), seed=seed)) for seed in range(2)]).astype("float32")
    expected = [default.interpolate(stack, 2, along="Z") for stack in stacks]
    np.testing.assert_allclose(default.interpolate(stacks, 2, "TZYX", along="Z"), expected, atol=0.01)


def test_isotropic_resamples_z_to_the_pixel_size():
    ramp = np.arange(5, dtype="float32")[:, None, None] + np.random.default_rng(0).random((2, 1, 4, 4), "float32")
    movie = dataclasses.replace(from_array(ramp, "TZYX"), z_step_um=1.0, pixel_um=(0.4, 0.4), interval=3.0)
    slow = interpolate_movie(movie, "blend", isotropic=True)
    assert (slow.shape, slow.z_step_um, slow.interval) == ((2, 11, 4, 4), 0.4, 3.0)
    assert np.flatnonzero(slow.measured[0]).tolist() == [0, 5, 10] and "2 of the 5 slices" in slow.notes[0]
    np.testing.assert_allclose(slow, ramp[:, :1] + 0.4 * np.arange(11)[:, None, None], rtol=1e-6)
    for changed, words in (({"z_step_um": None}, "unknown"), ({"z_step_um": 0.3}, "no further")):
        with pytest.raises(UserError, match=words):
            interpolate_movie(dataclasses.replace(movie, **changed), "blend", isotropic=True)
