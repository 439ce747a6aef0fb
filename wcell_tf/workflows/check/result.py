"""The result of a check, as words, as JSON and as a page."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from wcell_tf.version import VERSION
from wcell_tf.workflows.check.advice import losses
from wcell_tf.workflows.check.figures import Advice
from wcell_tf.workflows.check.measuring import Measured

CAVEATS = (
    "The check hides measured frames, so it runs at a longer interval than a real job on this movie, "
    "whose errors should be smaller.",
    "An event that falls wholly between two frames cannot be recovered, and this check cannot see one.",
    "Take diffusion coefficients and noise statistics from measured frames only.",
)


@dataclass(frozen=True)
class ChannelResult:
    name: str
    advice: Advice
    measured: Measured | None = field(default=None, repr=False)  # None where the channel was not checked

    def to_dict(self) -> dict[str, Any]:
        figures = self.measured.figures if self.measured else None
        factors = {str(k): asdict(v) | {"losses": losses(v)} for k, v in figures.factors.items()} if figures else {}
        numbers = asdict(figures) if figures else {}
        return {"name": self.name, "verdict": asdict(self.advice), **numbers, "factors": factors}


@dataclass(frozen=True)
class CheckResult:
    name: str
    description: str
    model: str
    along: str
    advice: Advice
    channels: list[ChannelResult]
    sampled: dict[str, Any]
    notes: list[str]

    @property
    def verdict(self) -> str:
        """What the command prints."""
        lines = [self.advice.text]
        for channel in self.channels:
            lines.append(f"  {channel.name}: {channel.advice.text}")
            for factor, found in channel.measured.figures.factors.items() if channel.measured else ():
                ratio = f", error {found.error_over_noise:.2f} x noise" if found.error_over_noise else ""
                lines.append(
                    f"    factor {factor}: {found.gain_db:+.2f} dB over blending, "
                    f"{found.beyond_blur_db:+.2f} dB beyond blur, contrast {found.contrast:.2f}{ratio}"
                )
        return "\n".join([*lines, self.sampled["text"], *(f"Note: {note}" for note in self.notes), *CAVEATS])

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "movie": {"name": self.name, "description": self.description},
            "model": self.model,
            "along": self.along,
            "verdict": asdict(self.advice),
            "caveats": list(CAVEATS),
            "notes": self.notes,
            "sampled": self.sampled,
            "channels": [channel.to_dict() for channel in self.channels],
        }

    @cached_property
    def html(self) -> str:
        """One self-contained page. Its pictures are drawn on first use."""
        from wcell_tf.workflows.check.page import render

        return render(self.to_dict(), [channel.measured for channel in self.channels])
