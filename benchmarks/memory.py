"""Time and peak memory of the command at factor 2, on movies and on ten times their length. Prints a Markdown table.

python benchmarks/memory.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scenes import drifting_movie
from speed import save

# Linux's own peak for this program. getrusage would count the parent's memory from before the exec.
MEASURED = """
import atexit, pathlib, re, runpy
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
runpy.run_module("wcell_tf.interpolate", run_name="__main__")
"""

if __name__ == "__main__":
    print("| movie | seconds | peak memory, GB |\n|---|---|---|")
    for gaps, *rest in ((12, 512, 512), (2, 2048, 2048), (1, 64, 1, 512, 512)):
        for shape in ((gaps + 1, *rest), (10 * gaps + 1, *rest)):
            with tempfile.TemporaryDirectory() as folder:
                source, start = save(Path(folder, "in.tif"), drifting_movie(shape)), time.perf_counter()
                line = [sys.executable, "-c", MEASURED, source, Path(folder, "out.tif"), "--factor=2"]
                peak = int(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()[-1])
                print(
                    f"| {'x'.join(map(str, shape))} | {time.perf_counter() - start:.1f} | {peak * 1024 / 1e9:.2f} |",
                    flush=True,
                )
