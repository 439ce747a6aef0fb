"""Whether channels stay in register, and what becomes of an object that moves along Z. Prints Markdown tables.

python benchmarks/channels.py
"""

import numpy as np

import wcell_tf

FACTOR, FRAMES, SIDE, GROUND = 4, 25, 256, 20
NEW = np.arange(FRAMES) % FACTOR != 0
CELLS = np.indices((4, 4)).reshape(2, -1).T * 64 + 32


def scene(seed: int, sigma: float, speed: float) -> tuple[np.ndarray, np.ndarray]:
    """Sixteen objects that circle, each within a square of its own: frames x objects x Y x X, and their places."""
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 7, 16) + np.arange(FRAMES)[:, None] / FACTOR * speed / 14 * random.choice([-1, 1], 16)
    places = CELLS + 14 * np.stack([np.sin(angle), np.cos(angle)], -1)
    rows, columns = (np.exp(-0.5 * ((np.arange(SIDE) - places[..., k, None]) / sigma) ** 2) for k in (0, 1))
    return (rows[..., None] * columns[..., None, :]).astype("float32"), places


def measure(movie: np.ndarray, objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In new frames, each object's light and centroid within its true outline at a tenth of its height."""
    inside = (objects[NEW] > 0.1) * (movie[NEW, None].astype("float32") - GROUND)
    light = inside.sum((2, 3))
    return light, np.stack([inside.sum(axis) @ np.arange(SIDE) for axis in (3, 2)], -1) / light[..., None]


def registration(model: wcell_tf.Model) -> None:
    print("| objects | method | ratio bias | distance between channels, px |\n|---|---|---|---|")
    for sigma, speed, dim in ((5, 4, 40), (5, 8, 40), (5, 8, 15), (2, 4, 60), (2, 8, 60)):
        objects, _ = scene(0, sigma, speed)
        ratios = np.random.default_rng(1).uniform(0.7, 1.3, 16)
        clean = GROUND + np.stack([1000 * objects.sum(1), dim * np.einsum("n,tnyx->tyx", ratios, objects)], 1)
        movie = np.random.default_rng(2).poisson(clean).astype("uint16")
        alone = np.stack([model.interpolate(movie[::FACTOR, c], FACTOR) for c in range(2)], 1)
        methods = {"measured": movie, "ours": model.interpolate(movie[::FACTOR], FACTOR, "TCYX"), "each alone": alone}
        for name, result in methods.items():
            (bright, here), (faint, there) = (measure(result[:, c], objects) for c in range(2))
            bias, distance = np.mean(faint / bright * 1000 / dim / ratios) - 1, np.hypot(*(here - there).T).mean()
            print(f"| σ {sigma} px, {speed} px a gap, peak {dim} | {name} | {bias:+.1%} | {distance:.2f} |")


def independence(model: wcell_tf.Model) -> None:
    clean = GROUND + np.stack([peak * scene(seed, 4, 8)[0].sum(1) for seed, peak in ((0, 1000), (1, 40))], 1)
    kept = np.random.default_rng(0).poisson(clean[::FACTOR]).astype("uint16")
    errors = [
        np.mean((x - clean[:, 1])[NEW] ** 2)
        for x in (model.interpolate(kept, FACTOR, "TCYX")[:, 1], model.interpolate(kept[:, 1], FACTOR))
    ]
    lost = 10 * np.log10(errors[0] / errors[1])
    print(f"\nA dim channel that moves on its own loses {lost:.2f} dB beside a bright one.\n")


def along_z(model: wcell_tf.Model) -> None:
    print("| slices a gap | error of Z, slices | peak kept | light kept |\n|---|---|---|---|")
    z, y, x = np.ogrid[:24, :48, :48]
    for speed in (0.5, 1, 2, 4):
        depth = 12 + speed * (np.arange(13) / FACTOR - 1.5)
        clean = 500 * np.exp(
            -0.5 * (((z - depth[:, None, None, None]) / 1.5) ** 2 + ((y - 24) ** 2 + (x - 24) ** 2) / 9)
        )
        kept = np.random.default_rng(0).poisson(GROUND + clean[::FACTOR]).astype("uint16")
        ours, true = (a[5:8, :, 15:34, 15:34] for a in (model.interpolate(kept, FACTOR, "TZYX") - float(GROUND), clean))
        profile, true_profile = ours.sum((2, 3)), true.sum((2, 3))
        error = np.abs(profile @ np.arange(24) / profile.sum(1) - depth[5:8]).mean()
        peak = profile[1].max() / true_profile[1].max()
        print(f"| {speed} | {error:.2f} | {peak:.0%} | {ours.sum() / true.sum():.0%} |")


if __name__ == "__main__":
    default = wcell_tf.load_model()
    for study in (registration, independence, along_z):
        study(default)
