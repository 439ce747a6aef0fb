"""What a model needs and gives. Code outside `models/` asks this, never a model's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    inputs: int = 2  # frames around a gap: its two ends, or four with their outer neighbours
    n_IF: int | None = None  # a fixed number of evenly spaced new frames, or None for any time
    displacements: int = 0  # the stride of the grid on which it gives displacements, or 0 if it has none
    guided: bool = False  # whether it can take its motion from other frames than those it restores
    follows_motion: bool = True  # whether it moves things at all, so that a margin or a stage jump can mislead it
    hedged: bool = False  # whether a movie's hidden frames may mix its frames with a motion-free estimate
    tunable: bool = False  # whether the recipe of `finetune` suits it
    channels: int = 1
    limits: tuple[float, float] = (-2.0, 6.0)  # the normalised intensities it can take
    margin: int = 192  # pixels of context that a tile needs, a multiple of 32
    cost: int = 1  # memory a pixel, as a multiple of the default model's

    @property
    def ends(self) -> tuple[int, int]:
        """Where the gap's two ends are among the inputs."""
        return self.inputs // 2 - 1, self.inputs // 2
