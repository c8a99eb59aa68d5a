import sys
from pathlib import Path

import pytest

from irdc.flow import bundle, models
from irdc.flow.bundle import steps as compiler
from irdc.flow.frontend import export


@pytest.mark.parametrize(
    ("module", "call", "worker"),
    [(models, models.resolve, export), (bundle, bundle.cached_bundle, compiler)],
    ids=["export", "bundle"],
)
def test_a_result_is_kept_under_all_the_code_that_may_make_it(module, call, worker, monkeypatch):
    keys = []

    def cached(kind, parts, make, doing):
        keys.append({part.resolve() for part in parts if isinstance(part, Path)})
        return Path(kind)

    for each in (models, module):
        monkeypatch.setattr(each, "cached", cached)
    call("irdc-voc")
    loaded = {
        Path(sys.modules[name].__file__).resolve()
        for name in list(sys.modules)
        if name.startswith(("irdc.flow.", "irdc.hw.", "irdc.model."))
    }
    assert Path(worker.__file__).resolve() in loaded
    assert loaded <= keys[-1]
