import json

import pytest

from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Head, Spec

HEAD = {"stride": 8, "rows": 2, "columns": 3, "channels": 5}
FIELDS = {
    "format": 1,
    "id": 7,
    "board": "pynq-z2",
    "clock_mhz": 100,
    "cycles_per_frame": 384,
    "spec": {"height": 16, "width": 24, "classes": ["vélo"], "heads": [HEAD]},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_opens_however_an_editor_saved_it(tmp_path, encoding):
    text = json.dumps(FIELDS, indent=2, ensure_ascii=False)
    (tmp_path / "bundle.json").write_text(text, encoding, newline="\r\n")
    spec = Spec(16, 24, ("vélo",), (Head(8, 2, 3, 5),))
    assert Bundle.open(tmp_path) == Bundle(tmp_path, 7, "pynq-z2", 100, 384, spec, format=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "not a bundle"),
        ("{", "cannot read"),
        ("[]", "cannot read"),
        ('{"format": 1}', "damaged: it has no"),
        (json.dumps({**FIELDS, "format": 3}), "has format 3"),
        (json.dumps({**FIELDS, "clock_mhz": 0}), "clock_mhz must be positive"),
        (json.dumps({**FIELDS, "memory": {"port_mb_s": 0}}), "limits must be positive"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "bundle.json").write_text(text)
    with pytest.raises(IrdcError, match=message):
        Bundle.open(tmp_path)


@pytest.mark.parametrize("data", [None, b"", b"PK\3\4cut short", b"text"])
def test_a_bad_test_frame_is_named(tmp_path, data):
    (tmp_path / "bundle.json").write_text(json.dumps(FIELDS))
    if data is not None:
        (tmp_path / "selftest.npz").write_bytes(data)
    with pytest.raises(IrdcError, match="cannot read the test frame"):
        Bundle.open(tmp_path).test_frame()
