import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scenes import assert_refused, camera, command, rms, spots, tissue

import wcell_tf
from wcell_tf.inference.runtime.saved import SavedRuntime
from wcell_tf.inference.stages.errors import BAND
from wcell_tf.movies import from_array
from wcell_tf.training import checkpoints
from wcell_tf.training.export import export
from wcell_tf.workflows import finetuning

TIMES = np.arange(17) / 2


def test_a_dim_channel_keeps_its_ratio_and_its_place(default):
    clean = spots(TIMES, (128, 128), (2, 5), 12, 4)
    movie = np.stack([camera(clean, 2000), camera(clean, 60, seed=1)], 1)
    bright, dim = (default.interpolate(movie[::2], 2, "TCYX")[1::2] - 100.0).swapaxes(0, 1)
    inside = clean[1::2] > 0.3
    assert dim[inside].sum() / bright[inside].sum() == pytest.approx(60 / 2000, rel=0.01)
    # To first order, a shift adds a multiple of the gradient.
    basis = np.stack([bright[inside], *(gradient[inside] for gradient in np.gradient(bright, axis=(1, 2)))], 1)
    scale, *shift = np.linalg.lstsq(basis, dim[inside])[0]
    assert np.hypot(*shift) / scale < 0.2


def test_channels_that_move_differently_keep_their_own_motion(default):
    movie = np.stack([camera(spots(range(4), velocity=velocity)) for velocity in ((3, 5), (-4, 1))], 1)
    assert rms(default.interpolate(movie, 2, "TCYX")[:, 1] - default.interpolate(movie[:, 1], 2).astype(float)) < 0.5


def test_a_movie_of_waves_overrules_motion_and_one_of_fast_spots_does_not(default, blend):
    waves = (4 + tissue(0, (96, 96))) * (2 + np.sin(np.arange(96) / 9 + np.arange(25)[:, None, None] * 0.6)) / 12
    ours, own = (
        default.interpolate(camera(waves)[::2], 2, safeguards=each) - (100 + 1000 * waves) for each in (True, False)
    )
    assert rms(ours[1::2]) < 0.9 * rms(own[1::2])
    # Each its own way, and so fast that frames twice as far apart cannot be matched.
    ways = 14 * np.exp(1j * np.arange(10) * 2.4)
    fast = sum(spots(np.arange(13) / 2, (160, 160), (way.real, way.imag), 1, 3, seed) for seed, way in enumerate(ways))
    ours, plain = (each.interpolate(camera(fast[::2]), 2)[1::2] - 100.0 for each in (default, blend))
    ghosts = (plain > 300) & (fast[1::2] < 0.05)
    assert ours[ghosts].mean() < 0.2 * plain[ghosts].mean()


def test_expected_errors_cover_hidden_frames_and_mark_a_lost_object(default):
    clean = spots(TIMES, (96, 96), (0.5, 1), 8)
    clean[:9, 40:48, 40:48] += 1
    true = camera(clean, 300)
    slow = wcell_tf.interpolate_movie(true[::2], default, 2, errors=True)
    restored, expected = np.asarray(slow), np.asarray(slow.errors)
    assert 0.85 < np.mean((np.abs(restored - true.astype(float)) <= BAND * expected)[1::2]) < 0.95
    assert expected[9, 40:48, 40:48].mean() > 2 * expected[3, 40:48, 40:48].mean()


def test_finetune_reports_and_writes_a_model(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", camera(spots(TIMES)), imagej=True, metadata={"axes": "TYX"})
    result = command("finetune", "in.tif", "--output_dir=tuned", "--minutes=0.02", cwd=tmp_path)
    assert result.returncode == 0 and "before" in result.stdout and "after" in result.stdout, result.stderr
    report = json.loads((tmp_path / "tuned/finetune.json").read_text())
    same = wcell_tf.load_model(tmp_path / "tuned").runtime.identity == wcell_tf.load_model().runtime.identity
    assert report["steps"] > 0 and same != report["improved"]
    assert_refused(command("finetune", "in.tif", "--output_dir=tuned", cwd=tmp_path), "not empty")


def test_finetune_mends_a_model_that_has_something_to_learn(tmp_path, monkeypatch):
    biased = checkpoints.load("default")
    biased.weights["fusion_gates/bias"] += np.float32([0.2, 0, 0, 0, 0])  # leaves a ghost of the frame before
    model = wcell_tf.load_model(export(biased, tmp_path))
    # So many steps and not so many minutes, to be the same on any machine.
    monkeypatch.setattr(
        finetuning, "RUN", replace(finetuning.RUN, train_iters=40, schedule="constant", learning_rate=3e-4)
    )
    monkeypatch.setattr(finetuning, "DATA", replace(finetuning.DATA, patch_size=64, simulated_share=0))
    movie, unseen = (
        camera(spots(np.arange(33) / 4, seed=seed) * (1 + np.sin(np.arange(33) / 3))[:, None, None]) for seed in (0, 1)
    )
    tuned = wcell_tf.finetune_model(model, [movie], minutes=100)
    before, after = (rms(each.interpolate(unseen[::2], 2) - unseen.astype(float)) for each in (model, tuned))
    assert tuned.improved and tuned.steps == 40 and after < 0.9 * before


def test_finetune_keeps_the_original_weights_when_training_harms(default, monkeypatch):
    def ruin(recipe, clips, progress):
        ruined = checkpoints.load("default")
        ruined.weights["fusion_gates/bias"] += 2
        return ruined

    monkeypatch.setattr("wcell_tf.training.fit.fit", ruin)
    movie = camera(spots(TIMES))
    result = wcell_tf.finetune_model(default, [movie])
    assert not result.improved and result.after.gain_db < result.before.gain_db
    np.testing.assert_array_equal(result.interpolate(movie[:4], 2), default.interpolate(movie[:4], 2))


def test_finetune_never_trains_on_the_frames_that_judge_it():
    numbered = np.arange(40)[:, None, None] + np.random.default_rng(0).random((40, 16, 16))
    training, held_out = finetuning._split([from_array(numbered, "TYX")], np.random.default_rng(0))
    assert [np.unique(np.concatenate(clips).astype(int)).tolist() for clips in (training, held_out)] == [
        [*range(30)],
        [*range(30, 40)],
    ]


def test_a_diverged_model_is_refused_in_one_line(default):
    runtime = SavedRuntime(default.runtime.path)
    runtime.assign({key: -3 * value for key, value in checkpoints.load("default").weights.items()})
    with pytest.raises(wcell_tf.UserError, match="diverged"):
        wcell_tf.Model("diverged", runtime).interpolate(camera(spots(range(4))), 2)
