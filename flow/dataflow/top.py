"""Writes a bundle's rtl/ folder: the library modules, the memory files and the top level."""

from pathlib import Path

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.hardware import rtl, shell
from irdc.flow.templates import TEMPLATES
from irdc.hw.cache import digest
from irdc.hw.driver.spec import Spec

TOP = "irdc_top"


def write_rtl(network: Pipeline, spec: Spec, folder: Path) -> int:
    """Return the design's ID, which is a digest of everything else in the folder."""
    folder.mkdir(parents=True)
    instances = [(layer, rtl.instantiate(layer, folder)) for layer in network.layers]
    sources = rtl.write_sources(["irdc_shell", *(layer.module for layer in network.layers)], folder)

    def top(identity: int) -> str:
        return TEMPLATES.get_template(f"{TOP}.sv.jinja").render(
            ports=shell.PORTS,
            network=network,
            instances=instances,
            shell=shell.parameters(spec, identity),
        )

    identity = int(digest([top(0), *sorted(folder.iterdir())])[:8], 16)
    (folder / f"{TOP}.sv").write_text(top(identity))
    names = [*(source.name for source in sources), f"{TOP}.sv"]
    (folder / "sources.f").write_text("".join(f"{name}\n" for name in names))
    return identity
