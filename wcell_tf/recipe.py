"""Everything that defines a training run. Each field is a flag of `python -m wcell_tf.train`."""

from dataclasses import dataclass
from typing import Literal

from wcell_tf.options import option

SceneKind = Literal["mixed", "volumes", "yeast", "turning"]


@dataclass(frozen=True)
class ModelOptions:
    model_name: str = option("wcell", "The network: wcell, bipn, slomo, atca or fourframe.")
    n_IF: int | None = option(None, "New frames a gap for wcell, bipn and slomo. Default: as prepared, else 3.", 1)
    starting_out_channels: int | None = option(None, "k: the first width of wcell (16) or of atca's synthesis (32).", 1)
    use_attention: bool = option(False, "wcell: weight the features after each skip concatenation by a softmax.")
    spatial_attention: bool = option(True, "wcell: take that softmax over space, and not over channels.")
    use_arc: bool = option(True, "atca: move along arcs, and not along straight lines.")
    curvature_attention: bool = option(True, "atca: attend to the splatted σ-maps.")
    shared_levels: int | None = option(None, "fourframe: how many coarse levels run only once a gap (0).", 0, 3)
    channels: int | None = option(None, "atca: 1 for grey, 3 for RGB. Default: as the data.", 1)


@dataclass(frozen=True)
class DataOptions:
    batch_size: int = option(32, "Windows a step, over all replicas.", 1)
    patch_size: int = option(100, "Side of the square cut from each window. Smaller frames are mirrored.", 16)
    gaps: tuple[str, ...] = option(("2",), "For models without a fixed IF: gap lengths in frames, drawn evenly.")
    augment: tuple[str, ...] = option(
        ("flips", "brightness", "contrast"), "Any of flips, turns, reverse, brightness, contrast, noise, invert, halve."
    )
    simulated_share: float = option(0.0, "Share of the windows that the simulator draws while training.", 0, 1)
    simulated_kind: SceneKind = option("mixed", "The kind of those scenes.")


@dataclass(frozen=True)
class LossOptions:
    loss: Literal["l2", "l1", "huber", "ssim", "charbonnier", "log_mse"] = option("l2", "The reconstruction term.")
    reduction: Literal["half_sum", "mean"] = option("half_sum", "How terms gather pixels and batch.")
    loss_weight: float = option(1.0, "Weight of the reconstruction term.", 0)
    pixel_scale: float = option(1.0, "What the intensity range counts as in the pixel and warping terms.", 0)
    weight_decay: float = option(0.0, "λ2: weight of half the sum of the squared parameters.", 0)
    perceptual_loss_weight: float = option(0.0, "λ1: weight of the squared error of VGG16 features.", 0)
    perceptual_loss_endpoint: str = option("conv5_3", "The VGG16 layer: conv1_1 to conv5_3, or pool1 to pool5.")
    vgg_weights: str | None = option(None, "A local model.safetensors of timm/vgg16.tv_in1k, in place of a download.")
    warping_loss_weight: float = option(0.0, "Super SloMo's warping term.", 0)
    smoothness_loss_weight: float = option(0.0, "Super SloMo's smoothness term.", 0)
    contrast_loss_weight: float = option(0.0, "log_mse: weight of the local-contrast error within the logarithm.", 0)
    aligned_loss_weight: float = option(0.0, "Weight of the log MSE of the plain blend along the motion.", 0)
    path_loss_weight: float = option(0.0, "Weight of the error against simulated motion; it fades to 0.3 of this.", 0)


@dataclass(frozen=True)
class RunOptions:
    train_iters: int | None = option(None, "Steps to train for. Default: as epochs says, else 100000.", 1)
    epochs: float | None = option(None, "Passes over the windows, where train_iters is not given.", 0)
    max_minutes: float | None = option(None, "Fit the schedule into this time, if the steps would take longer.", 0)
    optimizer: Literal["adam", "adamw", "sgd"] = option("adam", "sgd has Nesterov momentum 0.9.")
    learning_rate: float = option(1e-3, "The schedule's highest rate.", 0)
    schedule: Literal["constant", "halving", "trapezoid"] = option(
        "constant", "halving: after each fifth of the run. trapezoid: warm up, hold, and fall from 30% of the run on."
    )
    clip_norm: float | None = option(None, "Limit the gradient's global norm.", 0)
    freeze_norm_after: float = option(1.0, "Share of the run after which batch norm uses its stored statistics.", 0, 1)
    init_from: str | None = option(None, "Start from the weights of this model, run or checkpoint.")
    precision: Literal["float32", "mixed_float16", "mixed_bfloat16"] = option("float32", "Keras's precision policy.")
    strategy: Literal["default", "mirrored", "multi_worker"] = option("default", "multi_worker reads TF_CONFIG.")
    seed: int = option(0, "Seeds the weights, the windows and the simulator.", 0, 2**18)
    val_every: int = option(500, "Steps between validations.", 1)
    save_every: int = option(2000, "Steps between checkpoints.", 1)
    plot_every: int = option(1000, "Steps between TensorBoard pictures.", 1)
    profile_steps: tuple[str, ...] = option((), "FIRST,LAST: steps to trace for TensorBoard's profiler.")


@dataclass(frozen=True)
class Recipe:
    model: ModelOptions = ModelOptions()
    data: DataOptions = DataOptions()
    loss: LossOptions = LossOptions()
    run: RunOptions = RunOptions()
