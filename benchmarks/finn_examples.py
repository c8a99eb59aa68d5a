"""Brevitas's CNV and LFC, with random weights, on a PYNQ-Z2, beside FINN's published results."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from brevitas_examples.bnn_pynq.models import model_with_cfg

from irdc.flow import bundle
from irdc.flow.frontend.export import export_module
from irdc.flow.verify import verify

FRAMES = 12
# Channels and side of the picture, FINN's GOPS on the xc7z020 at 100 MHz, and irdc's --fps.
# LFC outruns the scaler, which only a frame rate that needs it gives up.
EXAMPLES = {"cnv_1w1a": (3, 32, 341, None), "lfc_1w1a": (1, 28, 974, 480_000)}


def measure(name: str, scratch: Path) -> None:
    channels, side, published, fps = EXAMPLES[name]
    torch.manual_seed(0)
    network, _ = model_with_cfg(name, pretrained=False)
    with torch.no_grad():
        for _ in range(30):
            network(torch.rand(8, channels, side, side))
    path, folder = scratch / f"{name}.onnx", scratch / name
    path.write_bytes(export_module(network.eval(), side, side, 1, channels).SerializeToString())

    report = bundle.build(path, "pynq-z2", folder, fps=fps)
    pictures = np.random.default_rng(0).integers(0, 256, (FRAMES, side, side, 3), np.uint8)
    results = verify(folder, list(pictures))
    first, *_, last = (result.done_cycle for result in results[FRAMES // 2 :])
    cycles = (last - first) / (FRAMES // 2 - 1)
    macs = sum(each.get("macs", 0) for each in report["layers"] if "irdc:" not in each["origin"])
    gops = 2 * macs / cycles / 10
    print(
        f"{name}: bit-exact; {cycles:,.0f} cycles a frame simulated "
        f"({report['cycles_per_frame']:,} predicted), latency {results[0].latency_cycles:,}\n"
        f"  at 100 MHz: {1e8 / cycles:,.0f} frames/s, {gops:,.0f} GOPS, "
        f"{gops / published:.2f}× FINN's published {published}\n"
        f"  estimated: {report['resources']}, of {report['usable']}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in EXAMPLES:
            measure(name, Path(folder))
