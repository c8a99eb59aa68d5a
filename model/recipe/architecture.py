"""A recipe's [network] and [method] tables: the network's shape, and how it is quantised."""

import tomllib
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from irdc.model.catalog import RECIPES
from irdc.model.recipe.table import Table

IRDC = "irdc"  # The body that `stem`, `widths` and `depths` describe
BODIES = RECIPES / "bodies"

Width = Annotated[int, Field(ge=1, le=2048)]
Depth = Annotated[int, Field(ge=1, le=32)]
Bits = Annotated[int, Field(ge=1, le=8)]
WideBits = Annotated[int, Field(ge=2, le=8)]
Estimator = Literal["identity", "clipped", "approx-sign", "wide", "progressive"]


class Stem(Table):
    """The convolution that reads the pixels."""

    width: Width
    kernel: Annotated[int, Field(ge=1, le=11)] = 3
    stride: Annotated[int, Field(ge=1, le=8)] = 1
    padding: Annotated[int, Field(ge=0, le=5)] = 0
    pool: bool = False  # A 3×3 max pool of stride 2 follows.
    whitened: bool = False  # Its filters' response to flat colour is damped.


class Stage(Table):
    """`depth` units of one width. The first has the stride."""

    unit: Literal["plain", "separable", "basic"] = "plain"
    width: Width
    depth: Depth = 1
    stride: Literal[1, 2] = 1
    pool: bool = False  # A 2×2 max pool comes first.


class Body(Table):
    stem: Stem
    stages: tuple[Stage, ...] = Field(min_length=1, max_length=12)
    signed: bool = True  # Of the feature maps between pre-activation blocks.
    head_weights: Literal["power-of-two", "per-filter"] = "power-of-two"  # Of anchor-free heads.
    ssd: Literal["strided", "dilated"] = "strided"  # How SSD continues the body.


class LayerBits(Table):
    weights: Bits | None = None
    activations: Bits | None = None  # Those that the convolution reads.


def _flattened(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `stage2.1.weights` as nested tables. This makes `stage2.1` one name again."""
    own = {key: value for key, value in table.items() if not isinstance(value, dict)}
    layers = {prefix.removesuffix("."): own} if own else {}
    for key, value in table.items():
        if key not in own:
            for name, bits in _flattened(value, f"{prefix}{key.lower()}.").items():
                layers[name] = layers.get(name, {}) | bits
    return layers


class Architecture(Table):
    """A body, an optional neck, and heads."""

    body: Annotated[
        Annotated[str, Tag("(name)")] | Annotated[Body, Tag("(table)")],
        Discriminator(lambda body: "(name)" if isinstance(body, str) else "(table)"),
    ] = IRDC
    scale: Annotated[float, Field(gt=0, le=2)] = 1  # Of all widths but those of the three below.
    stem: Width = 64
    widths: tuple[Width, ...] = Field(default=(64, 128, 256, 256), min_length=1, max_length=6)
    depths: tuple[Depth, ...] = (1, 4, 3, 2)
    pretrained: str = ""  # A timm model of the body's shape, whose weights it starts from.
    backbone: str = ""  # Any timm ResNet in place of the body: the network is a float teacher.
    neck: Literal["none", "top-down"] = "none"
    neck_width: Width = 128
    head: Literal["anchor-free", "ssd", "faster-rcnn", "classifier"] = "anchor-free"
    heads: tuple[int, ...] = Field(default=(8, 16, 32), min_length=1)
    head_depth: Annotated[int, Field(ge=0, le=8)] = 0  # Blocks before each anchor-free output.
    proposals: Annotated[int, Field(ge=4, le=2000)] = 128
    gated: tuple[int, ...] | Literal["all"] = (-1,)  # Blocks with a dynamic scale factor.
    stream_bits: Annotated[int, Field(ge=4, le=8)] = 6
    stem_bits: WideBits = 6
    head_bits: WideBits = 6
    bits: dict[str, LayerBits] = Field(default_factory=dict)  # By the name of a stage or block.

    @field_validator("body")
    @classmethod
    def _known(cls, body: str | Body) -> str | Body:
        names = [IRDC, *sorted(path.stem for path in BODIES.glob("*.toml"))]
        if isinstance(body, str) and body not in names:
            raise ValueError(f"give a table, or one of {', '.join(names)}")
        return body

    @field_validator("bits", mode="before")
    @classmethod
    def _by_whole_names(cls, bits: Any) -> Any:
        return _flattened(bits) if isinstance(bits, dict) else bits

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.widths) != len(self.depths):
            raise ValueError("widths and depths need one entry for each stage")
        if any(wide > wider for wide, wider in pairwise((self.stem, *self.widths))):
            raise ValueError("widths must not fall from the stem onwards")
        if self.backbone and (self.body, self.head) != (IRDC, "anchor-free"):
            raise ValueError("a timm backbone takes the place of the body, and is anchor-free")
        if (self.neck != "none" or self.head_depth) and self.head in ("ssd", "faster-rcnn"):
            raise ValueError("neck and head_depth are for anchor-free heads")
        return self

    def scaled(self, width: int) -> int:
        """A width at the recipe's scale, in 32nds, so that a doubling stays a doubling."""
        return max(1, width * max(1, round(32 * self.scale)) // 32)

    def resolved_body(self) -> Body:
        """The body as a table, with its final widths."""
        if self.body == IRDC:
            stages = enumerate(zip(self.widths, self.depths, strict=True))
            return Body(
                stem=Stem(width=self.stem, kernel=4, stride=4, whitened=True),
                stages=tuple(Stage(width=w, depth=d, stride=2 if n else 1) for n, (w, d) in stages),
                signed=False,
                head_weights="per-filter",
            )
        if isinstance(self.body, Body):
            body = self.body.model_dump()
        else:
            text = (BODIES / f"{self.body}.toml").read_text(encoding="utf-8")
            body = tomllib.loads(text)["network"]["body"]
        for part in (body["stem"], *body["stages"]):
            part["width"] = self.scaled(part["width"])
        return Body.model_validate(body)


class Method(Table):
    """How the blocks between the stem and the outputs are quantised and joined."""

    weights: Literal[
        "standardised", "sign", "scaled", "magnitude-aware", "ternary", "dorefa", "uniform", "float"
    ] = "standardised"
    weight_bits: Bits = 1
    activation_bits: Literal[1, 2, 3, 4, 5, 6, 7, 8, 32] = 1
    steps: Literal["fixed", "calibrated"] = "fixed"  # Of the activations and feature maps.
    weight_estimator: Estimator = "identity"
    estimator: Estimator = "wide"  # Of the activations' signs.
    order: Literal["pre-activation", "post-activation"] = "pre-activation"
    shortcuts: bool = True  # Round every convolution, or else only where the body has its own.
    downsample: Literal["pool", "abs-max", "conv"] = "pool"
    gate_input: Literal["batch-norm", "convolution"] = "batch-norm"  # Whose output a gate scales.
    file: str = ""  # Python that replaces the weights' quantiser, the estimator, or both.

    @property
    def is_float(self) -> bool:
        """Such a network is a reference to compare with, and has no hardware."""
        return self.weights == "float" or self.activation_bits == 32

    @property
    def is_calibrated(self) -> bool:
        """Whether steps are fitted to trained weights, so that the network can start from those."""
        return self.weights == "uniform" or self.steps == "calibrated"

    def check_weight_bits(self, bits: int) -> None:
        if bits > 1 and self.weights not in ("standardised", "dorefa", "uniform"):
            raise ValueError("only standardised, dorefa and uniform weights take weight_bits")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check_weight_bits(self.weight_bits)
        return self
