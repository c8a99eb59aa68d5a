"""Pictures through the RTL, by way of the real driver."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import irdc.sim
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.hardware.memory import to_bits, to_hex
from irdc.flow.templates import TEMPLATES
from irdc.flow.verify.mismatch import MismatchError
from irdc.hw.driver import feeds
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.detector import Inference
from irdc.hw.driver.letterbox import letterbox
from irdc.model import outputs
from irdc.sim.engines import simulated

WAVES = "waveform"  # What irdc writes the file as.
SHORT_RUN = 150_000  # Cycles. For fewer, optimising a simulator takes longer than it saves.


def is_long(bundle: Bundle, pictures: Sequence[np.ndarray]) -> bool:
    """Whether to optimise the simulator. A looped design's serves every network, so it always is.

    Scaling takes about a cycle for each of a picture's columns and each of the network's rows.
    """
    period = bundle.cycles_per_frame
    cycles = 2 * period + sum(max(period, bundle.spec.height * x.shape[1]) for x in pictures)
    return bundle.engines > 0 or cycles > SHORT_RUN


def simulate(bundle: Bundle, pictures: Sequence[np.ndarray], **options: Any) -> list[Inference]:
    """`options` are those of `simulated`."""
    options.setdefault("optimise", is_long(bundle, pictures))
    with closing(simulated(bundle, self_test=False, **options)) as engine:
        return list(engine.stream(pictures, KEEP_ALL, len(pictures)))


def simulate_with_taps(
    bundle: Bundle, network: Pipeline, pictures: Sequence[np.ndarray]
) -> list[Inference]:
    """Record every stream of a dataflow design, and raise at the first that is wrong."""
    with tempfile.TemporaryDirectory() as name:
        taps = Path(name) / "taps.sv"
        taps.write_text(TEMPLATES.get_template("taps.sv.jinja").render(streams=network.streams))
        sources = [Path(irdc.sim.__file__).with_name("irdc_tap.sv"), taps]
        results = simulate(bundle, pictures, sources=sources, plusargs=[f"+taps={name}"])

        for index, picture in enumerate(pictures):
            image = letterbox(picture, bundle.spec.height, bundle.spec.width)
            values = network.run(feeds.to_grey(image) if bundle.feed == feeds.GREY else image)
            for key, stream in network.streams.items():
                text = to_hex(to_bits(values[key].reshape(-1, stream.lanes), stream.type.bits))
                with taps.with_name(key).open("rb") as recorded:
                    recorded.seek(index * len(text))
                    if recorded.read(len(text)) != text.encode():
                        unit = network.writers.get(key)
                        place = f"layer {unit.name} ({unit.origin})" if unit else "the shell"
                        raise MismatchError("the RTL", "the FINN graph", index, place)
    return results


def write_waves(folder: Path, picture: np.ndarray, output: Path) -> None:
    """Record the top level's streams and AXI ports while one picture goes through."""
    outputs.check(output, WAVES)
    with tempfile.TemporaryDirectory() as name:
        trace = Path(name) / "trace.vcd"
        simulate(
            Bundle.open(folder),
            [picture],
            arguments=["--trace-vcd", "--trace-depth", "2"],
            plusargs=["--trace", "--trace-file", str(trace)],
        )
        comment = f"$comment {outputs.mark(WAVES)} $end\n"
        outputs.write(output, comment.encode() + trace.read_bytes(), WAVES)
