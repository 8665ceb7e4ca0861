"""Generated inputs, and a stopwatch for whole processes."""

import subprocess
import sys
import time
from pathlib import Path

import cv2
import yaml

from spikemake.data.readers import shapes

SETTINGS = {
    "dataset": "bench",
    "model": "sfcnn",
    "width": 16,
    "epochs": 1,
    "rotation": 180,
    "zoom": 1.2,
    "jitter": 0.2,
}
SIDE = 128
# A child starts with its parent's peak memory, so a small process stands between this one and the command.
MEASURE = (
    "import os, sys; _, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0); "
)
MEASURE += "print(used.ru_maxrss); sys.exit(status != 0)"


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *command], capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024


def write_images(folder: Path, count: int, side: int) -> None:
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for seed in range(count):
        image, mask = (
            cv2.resize(p, (side, side), interpolation=cv2.INTER_NEAREST) for p in shapes.draw(seed)
        )
        cv2.imwrite(str(folder / "images" / f"{seed}.jpg"), image)
        cv2.imwrite(str(folder / "masks" / f"{seed}.png"), mask)


def write_study(images: int, threads: int) -> dict:
    """One epoch of one network on so many images. Its config is left in bench.yaml too."""
    folder = Path(f"study-{images}")
    write_images(folder, images, SIDE)
    config = {
        "study": "bench",
        "datasets": {"bench": {"images": f"{folder}/images", "masks": f"{folder}/masks"}},
        "studies": {"bench": {"settings": SETTINGS | {"threads": threads}, "experiments": {"one": {}}}},
    }
    Path("bench.yaml").write_text(yaml.safe_dump(config))
    return config
