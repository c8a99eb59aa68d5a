"""A file's folder says what it may import."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BASE = "irdc.hw.driver", "irdc.model.integer.types"
GRAPH = *BASE, "irdc.flow.graph"
HARDWARE = *GRAPH, "irdc.hw", "irdc.flow.boards", "irdc.flow.hardware", "irdc.flow.templates"
SCHEDULE = *HARDWARE, "irdc.flow.target", "irdc.flow.finn_import"
ALLOWED = {
    "hw/driver": (),  # It is copied into bundles under another name, so its imports are relative.
    "hw": ("irdc.hw",),
    "model": ("irdc.model", "irdc.hw.driver"),
    "sim": ("irdc.sim", "irdc.hw"),
    "flow/graph": GRAPH,
    "flow/frontend": (
        *GRAPH,
        "irdc.hw",
        "irdc.model",
        "irdc.flow.frontend",
        "irdc.flow.finn_import",
    ),
    "flow/hardware": (*HARDWARE, "irdc.flow.target"),
    "flow/dataflow": (*SCHEDULE, "irdc.flow.dataflow"),
    "flow/looped": (*SCHEDULE, "irdc.flow.looped"),
}
FORBIDDEN = {
    "flow/bundle": ("irdc.flow.verify", "irdc.flow.cli", "irdc.sim"),
    "flow/verify": ("irdc.flow.cli",),
}
# Benches, and what they share, may use the flow to build what they simulate.
BENCHES = "test_*.py", "conftest.py", "standin.py", "side_by_side.py", "sim/networks/*"


def imported(folder):
    """Each file of a folder, with each name of ours that it imports."""
    files = [path for path in (ROOT / folder).rglob("*.py") if not any(map(path.match, BENCHES))]
    assert files
    for path in files:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (package + alias.name for alias in node.names)
                yield from ((path.name, name) for name in names if within(name, ["irdc"]))


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_from_those_beneath_it(folder):
    assert not [each for each in imported(folder) if not within(each[1], ALLOWED[folder])]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_folder_imports_nothing_from_those_above_it(folder):
    assert not [each for each in imported(folder) if within(each[1], FORBIDDEN[folder])]
