"""Each folder imports only from those beneath it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ALLOWED = {
    "hw/driver": (),  # It is copied into bundles under another name, so its imports are relative.
    "hw": ("irdc.hw",),
    "model": ("irdc.model", "irdc.hw.driver"),
    "sim": ("irdc.sim", "irdc.hw"),
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_import_directions(folder):
    benches = (
        "test_*.py",
        "conftest.py",
        "standin.py",
    )  # They may use the flow to build what they simulate.
    files = [path for path in (ROOT / folder).rglob("*.py") if not any(map(path.match, benches))]
    ours = {
        (path.name, name) for path in files for name in imported(path) if name.startswith("irdc")
    }
    assert files
    assert not {(file, name) for file, name in ours if not name.startswith(ALLOWED[folder])}
