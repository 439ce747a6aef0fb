"""What interpolation does to measurements, on seeded simulated movies with known truth. Prints Markdown tables.

    python benchmarks/measurements.py [--model=default] [--rife=PATH/rife.py]

Every fourth frame is kept and the rest are restored. The scenes share no code with the training simulator.
"""

import argparse
import runpy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import trackpy
from scipy.spatial import KDTree

import wcell_tf

FACTOR = 4
FRAMES = 12 * FACTOR + 1
NEW = np.arange(FRAMES) % FACTOR != 0
SIDE = 192
BORDER = 12  # nothing nearer to the edge is scored
GROUND, PEAK = 20, 200  # photons a pixel
SPOT_SIGMA = 1.5
REACH = 5.0  # pixels: a spot with no detection this near counts as this far off
SEARCH_RANGES = (2, 3, 5, 7, 10)

Method = Callable[[np.ndarray, int], np.ndarray]
Table = dict[str, dict[str, str]]  # row, column


class Scene(NamedTuple):
    clean: np.ndarray
    movie: np.ndarray
    places: np.ndarray  # frames x objects x (y, x)


def photograph(places: np.ndarray, sigma: float, random: np.random.Generator, peak: float | np.ndarray = PEAK) -> Scene:
    """Gaussian objects on a flat ground, with photon noise."""
    rows, columns = (np.exp(-0.5 * ((np.arange(SIDE) - places[..., k, None]) / sigma) ** 2) for k in (0, 1))
    clean = GROUND + (rows * np.asarray(peak)[..., None]).swapaxes(1, 2) @ columns
    return Scene(clean, random.poisson(clean).astype("uint16"), places)


def moving(kind: str, step: float, count: int, sigma: float = SPOT_SIGMA, peak: float = PEAK) -> Scene:
    """`step` is the root mean square distance that an object covers in one gap. Directed objects turn gently."""
    random = np.random.default_rng([count, int(step), kind == "directed"])
    if kind == "directed":
        heading = random.uniform(0, 2 * np.pi, count) + random.normal(0, 0.05, (FRAMES, count)).cumsum(0)
        steps = step / FACTOR * np.stack([np.sin(heading), np.cos(heading)], -1)
    else:
        steps = random.normal(0, step / np.sqrt(2 * FACTOR), (FRAMES, count, 2))
    # Wrapping outside the field keeps the density even.
    places = (random.uniform(0, SIDE + 2 * BORDER, (count, 2)) + steps.cumsum(0)) % (SIDE + 2 * BORDER) - BORDER
    return photograph(places, sigma, random, peak)


def calcium(decay: float) -> Scene:
    """Still cells whose brightness jumps by its resting value at random times, and decays over `decay` gaps."""
    random = np.random.default_rng(1)
    grid = np.stack(np.meshgrid(*[np.linspace(20, SIDE - 20, 6)] * 2), -1).reshape(-1, 2)
    age = np.arange(FRAMES)[:, None, None] - random.uniform(0, FRAMES - 2 * FACTOR, (len(grid), 1))
    activity = np.where(age > 0, np.exp(-np.abs(age) / (decay * FACTOR)), 0).sum(-1)
    return photograph(np.broadcast_to(grid, (FRAMES, *grid.shape)), 4, random, PEAK / 2 * (1 + activity))


def versions(scene: Scene, methods: dict[str, Method]) -> dict[str, np.ndarray]:
    restored = {name: method(scene.movie[::FACTOR].copy(), FACTOR) for name, method in methods.items()}
    return {name: movie.astype(float) for name, movie in {"all frames measured": scene.movie, **restored}.items()}


def detect(movie: np.ndarray) -> list[np.ndarray]:
    found = (trackpy.locate(frame, 7, minmass=PEAK, separation=4, characterize=False) for frame in movie)
    return [spots[["y", "x"]].to_numpy() for spots in found]


def nearest(scene: Scene, detections: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Frames x objects: the distance to the nearest detection, and its index."""
    found = [KDTree(spots).query(places) for spots, places in zip(detections, scene.places, strict=True)]
    return np.array([distances for distances, _ in found]), np.array([indices for _, indices in found])


def inside(scene: Scene) -> np.ndarray:
    return np.all((scene.places > BORDER) & (scene.places < SIDE - BORDER), -1)


def apart(scene: Scene) -> np.ndarray:
    """Frames x objects: those inside the field with no neighbour whose detection could be taken for theirs."""
    return inside(scene) & np.array([KDTree(places).query(places, 2)[0][:, 1] > 2 * REACH for places in scene.places])


def position_error(scene: Scene, detections: list[np.ndarray]) -> float:
    return float(np.minimum(nearest(scene, detections)[0], REACH)[NEW][apart(scene)[NEW]].mean())


def diffusion(scene: Scene, detections: list[np.ndarray], lag: int) -> float:
    """The mean squared step between frames `lag` apart, over the true one."""
    distances, indices = nearest(scene, detections)
    seen = np.array([spots[index] for spots, index in zip(detections, indices, strict=True)])
    usable = (apart(scene) & (distances < REACH))[::lag]
    found, true = (np.diff(places[::lag], axis=0)[usable[1:] & usable[:-1]] for places in (seen, scene.places))
    return float(np.sum(found**2) / np.sum(true**2))


def link_errors(scene: Scene, detections: list[np.ndarray], stride: int) -> float:
    """The share of true links between kept frames that trackpy breaks or swaps, at its best search range."""
    distances, indices = (table[::FACTOR] for table in nearest(scene, detections))
    usable = inside(scene)[::FACTOR] & (distances < 1)
    shares = []
    for reach in SEARCH_RANGES:
        # With this memory a track may skip all of a gap's new frames.
        linked = trackpy.link_iter(iter(detections[::stride]), reach, memory=FACTOR // stride - 1)
        tracks = [np.array(names) for _, names in linked]
        names = np.array([frame[index] for frame, index in zip(tracks[:: FACTOR // stride], indices, strict=True)])
        shares.append(np.mean((names[1:] != names[:-1])[usable[1:] & usable[:-1]]))
    return float(min(shares))


def brightness_bias(scene: Scene, movie: np.ndarray) -> float:
    """Of the light above the ground, wherever objects are or pass within a gap."""
    swept = np.stack([scene.clean[t // FACTOR * FACTOR :][: FACTOR + 1].max(0) for t in range(FRAMES)]) - GROUND
    lit = (swept > swept.max() / 1000) & NEW[:, None, None]
    return float((movie[lit] - GROUND).sum() / (scene.clean[lit] - GROUND).sum() - 1)


def cell_traces(scene: Scene, movie: np.ndarray) -> np.ndarray:
    """Frames x cells, above the ground."""
    pixels = np.stack(np.mgrid[:SIDE, :SIDE], -1)
    masks = (np.linalg.norm(pixels - place, axis=-1) < 6 for place in scene.places[0])
    return np.stack([movie[:, mask].mean(1) for mask in masks], 1) - GROUND


def spot_tables(methods: dict[str, Method]) -> dict[str, Table]:
    positions, links, diffusions = {}, {}, {}
    for kind, step in (("directed", 2), ("directed", 4), ("directed", 8), ("diffusing", 2), ("diffusing", 4)):
        scene, row = moving(kind, step, 100), f"{kind}, {step} px a gap"
        found = {name: detect(movie) for name, movie in versions(scene, methods).items()}
        positions[row] = {name: f"{position_error(scene, spots):.2f}" for name, spots in found.items()}
        measured = found["all frames measured"]
        links[row] = {"kept frames only": f"{link_errors(scene, measured, FACTOR):.1%}"}
        links[row] |= {name: f"{link_errors(scene, spots, 1):.1%}" for name, spots in found.items()}
        if kind == "diffusing":
            diffusions[row] = {"kept frames only": f"{diffusion(scene, measured, FACTOR):.2f}"}
            diffusions[row] |= {name: f"{diffusion(scene, spots, 1):.2f}" for name, spots in found.items()}
    return {
        "Mean position error in new frames, pixels": positions,
        "Wrong links between kept frames": links,
        "Diffusion coefficient from successive frames, over the true one": diffusions,
    }


def brightness_table(methods: dict[str, Method]) -> Table:
    scenes = {
        "spots, 4 px a gap": moving("directed", 4, 100),
        "spots, 8 px a gap": moving("directed", 8, 100),
        "dim spots, 4 px a gap": moving("directed", 4, 100, peak=PEAK / 8),
        "nuclei, 8 px a gap": moving("directed", 8, 25, sigma=5),
    }
    return {
        row: {name: f"{brightness_bias(scene, movie):+.1%}" for name, movie in versions(scene, methods).items()}
        for row, scene in scenes.items()
    }


def calcium_table(methods: dict[str, Method]) -> Table:
    table: Table = {}
    for decay in (3, 0.5):
        scene = calcium(decay)
        true = cell_traces(scene, scene.clean)
        rest = true.min(0)
        for name, movie in versions(scene, methods).items():
            found = cell_traces(scene, movie)
            figures = {
                "bias of the trace": f"{found[NEW].mean() / true[NEW].mean() - 1:+.1%}",
                "error of ΔF/F, RMS": f"{np.sqrt(np.mean(((found - true) / rest)[NEW] ** 2)):.3f}",
                "peak height kept": f"{np.mean((found.max(0) - rest) / (true.max(0) - rest)):.0%}",
                "error of onset, gaps": f"{np.abs(half_rise(true) - half_rise(found)).mean() / FACTOR:.2f}",
            }
            for title, figure in figures.items():
                table.setdefault(f"decay {decay} gaps: {title}", {})[name] = figure
    return table


def half_rise(traces: np.ndarray) -> np.ndarray:
    return np.argmax(traces > (traces.min(0) + traces.max(0)) / 2, 0)


def noise_table(methods: dict[str, Method]) -> Table:
    scene = moving("directed", 2, 25, sigma=5)
    ground = scene.clean.max(0) < GROUND + 0.1
    table: Table = {"variance in new frames, over the true one": {}, "correlation of successive frames": {}}
    for name, movie in versions(scene, methods).items():
        noise = movie[:, ground] - GROUND
        figures = noise[NEW].var() / GROUND, np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1]
        for row, figure in zip(table.values(), figures, strict=True):
            row[name] = f"{figure:.2f}"
    return table


def print_table(title: str, table: Table) -> None:
    columns = list(next(iter(table.values())))
    lines = [["", *columns], ["---"] * (len(columns) + 1), *([row, *cells.values()] for row, cells in table.items())]
    print(f"### {title}\n", *(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rife", help="a Python file that defines interpolate(movie, factor)")
    arguments = parser.parse_args()
    trackpy.quiet()
    methods: dict[str, Method] = {"blend": wcell_tf.load_model("blend").interpolate}
    if arguments.rife:
        methods["RIFE"] = runpy.run_path(arguments.rife)["interpolate"]
    model = wcell_tf.load_model(arguments.model)
    methods["ours"] = model.interpolate
    if model.traits.displacements:
        methods["ours, texture"] = partial(model.interpolate, texture=True)
    for title, table in spot_tables(methods).items():
        print_table(title, table)
    print_table("Bias of brightness in new frames", brightness_table(methods))
    print_table("Calcium traces", calcium_table(methods))
    print_table("Noise of the background", noise_table(methods))


if __name__ == "__main__":
    main()
