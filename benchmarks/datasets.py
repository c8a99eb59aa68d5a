"""The commands that read a dataset, on one and on ten copies of it: CPU time and peak memory.

The argument is a dataset's folder that has VOC's classes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

IRDC = Path(sys.executable).with_name("irdc")
BRIEF = "--set=max_images=32", "--set=validations=1", "--set=compile=false"


def command(label: str, *arguments: str | Path, output: Path = Path(os.devnull)) -> None:
    with output.open("w") as file:
        process = subprocess.Popen([IRDC, *arguments], stdout=file, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10
    print(f"  {label:44}{seconds:7.1f} s{megabytes:8,} MB", flush=True)


def measure(source: Path, copies: int, scratch: Path) -> None:
    data = scratch / "data"
    for copy in range(copies):
        shutil.copytree(source.resolve(), data / f"copy{copy}", copy_function=os.symlink)
    print(f"{copies} × {source}")
    given = "--data", data
    command(
        "train finetune, two steps", "train", "finetune", *given, *BRIEF, "--out", scratch / "a"
    )
    classifier = "vehicle-classifier", "--set=network.scale=0.125", "--set=image_size=64"
    command(
        "train a classifier, one step", "train", *classifier, *given, *BRIEF, "--out", scratch / "b"
    )
    command("eval irdc-voc", "eval", "irdc-voc", *given)

    folders = sorted({path.parent for path in data.rglob("*.jpg")})
    pictures = [path for folder in folders for path in sorted(folder.iterdir())[:500]]
    found = scratch / "found.jsonl"
    command(
        f"detect {len(pictures):,} pictures",
        "detect",
        "irdc-voc",
        *pictures,
        "--json",
        output=found,
    )
    command("score them against every label", "score", *given, "--split=all", "--detections", found)


if __name__ == "__main__":
    subprocess.run([IRDC, "detect", "irdc-voc", "samples"], capture_output=True, check=True)
    for copies in 1, 10:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(sys.argv[1]), copies, Path(folder))
