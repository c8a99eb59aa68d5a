"""Writes each shipped model's export beside its weights, so that using it needs no PyTorch."""

import lzma

from irdc.flow import models
from irdc.model import catalog

for name in catalog.models():
    path = models.shipped_export(catalog.checkpoint_of(name))
    for earlier in path.parent.glob("export-*.onnx.xz"):
        earlier.unlink()
    path.write_bytes(lzma.compress(models.resolve(name).read_bytes()))
    print(f"Wrote {path}")
