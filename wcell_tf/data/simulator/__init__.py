"""Random microscopy scenes in continuous time, so that every instant has a true frame and a true motion.

Time counts in gaps. A scene is drawn at any list of times; its paths lead from the last of them to each of the others.
"""

from wcell_tf.data.simulator.scenes import Scene, draw_scene, simulate_movie

__all__ = ["Scene", "draw_scene", "simulate_movie"]
