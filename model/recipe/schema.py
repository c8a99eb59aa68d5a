"""A recipe: everything that decides a training run, as validated data."""

import json
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

STEM_STRIDE = 4
TWIN = "twin"  # As a teacher: the recipe's own network, in float.


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the smaller value comes first")
    return pair


Share = Annotated[float, Field(ge=0, le=1)]
Span = Annotated[tuple[Share, Share], AfterValidator(_ascending)]
Side = Annotated[int, Field(ge=16, le=2048)]
Width = Annotated[int, Field(ge=1, le=2048)]
Bits = Annotated[int, Field(ge=2, le=8)]

# The keys whose values are names out of a list
NAMED = (
    *("algorithm", "body", "downsample", "estimator", "gated"),
    *("head", "precision", "weight_estimator", "weights"),
)


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @field_validator(*NAMED, mode="before", check_fields=False)
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name


class Network(Table):
    """A body and a head. In the `irdc` body, stage n has stride 4·2ⁿ."""

    body: Literal["irdc", "vgg16", "mobilenet-v1", "resnet18", "resnet20"] = "irdc"
    head: Literal["anchor-free", "ssd", "faster-rcnn", "classifier"] = "anchor-free"
    backbone: str = ""  # A pretrained timm model: the network is then a float teacher.
    scale: Annotated[float, Field(gt=0, le=2)] = 1  # Of the channels of the papers' layers.
    stem: Width = 64
    widths: tuple[Width, ...] = Field(default=(64, 128, 256, 256), min_length=1, max_length=6)
    depths: tuple[Annotated[int, Field(ge=1, le=32)], ...] = (1, 4, 3, 2)
    heads: tuple[int, ...] = Field(default=(8, 16, 32), min_length=1)
    gated: tuple[int, ...] | Literal["all"] = (-1,)  # Blocks with a dynamic scale factor.
    proposals: Annotated[int, Field(ge=4, le=2000)] = 128
    stream_bits: Annotated[int, Field(ge=4, le=8)] = 6
    stem_bits: Bits = 6
    head_bits: Bits = 6

    @property
    def signed(self) -> bool:
        """Of the shortcut stream. The papers' bodies have no ReLU on it."""
        return self.body != "irdc"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.widths) != len(self.depths):
            raise ValueError("widths and depths need one entry for each stage")
        if any(wide > wider for wide, wider in pairwise((self.stem, *self.widths))):
            raise ValueError("widths must not fall from the stem onwards")
        if self.backbone and (self.body, self.head) != ("irdc", "anchor-free"):
            raise ValueError("a timm backbone takes the place of the body, and is anchor-free")
        return self


Estimator = Literal["identity", "clipped", "approx-sign", "wide", "progressive"]


class Method(Table):
    """How the blocks between the stem and the heads are quantised and joined."""

    weights: Literal[
        "standardised", "sign", "scaled", "magnitude-aware", "ternary", "dorefa", "float"
    ] = "standardised"
    weight_bits: Annotated[int, Field(ge=1, le=7)] = 1
    activation_bits: Literal[1, 2, 3, 4, 5, 6, 7, 8, 32] = 1
    weight_estimator: Estimator = "identity"
    estimator: Estimator = "wide"  # Of the activations' signs.
    shortcuts: bool = True  # Round every convolution, or else only where the body has its own.
    downsample: Literal["pool", "abs-max"] = "pool"
    file: str = ""  # Python that replaces the weights' quantiser, the estimator, or both.

    @property
    def is_float(self) -> bool:
        """Such a network is a reference to compare with, and has no hardware."""
        return self.weights == "float" or self.activation_bits == 32

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weight_bits > 1 and self.weights not in ("standardised", "dorefa"):
            raise ValueError("only standardised and dorefa weights take weight_bits")
        return self


class Optimiser(Table):
    """The rate rises over `warmup`, a share of the run, then falls linearly to zero.

    With `milestones`, it falls to a tenth at each of those shares instead.
    """

    algorithm: Literal["adamw", "sgd"] = "adamw"
    rate: PositiveFloat = 2e-3
    warmup: Share = 0.02
    milestones: tuple[Share, ...] = ()
    decay: NonNegativeFloat = 0.02
    muon: bool = True  # Orthogonalise the blocks' updates; the rest use `algorithm`.
    clip: bool = False  # Keep the blocks' real weights between -1 and 1.
    backbone: PositiveFloat = 0.1  # A pretrained backbone's rate, as a multiple of `rate`.


class Hardening(Table):
    """The shares of the run between which each ramp narrows into a sign."""

    activations: Span = (0, 0)
    weights: Span = (0, 0)


class Loss(Table):
    """Each term's weight, beside the class loss's 1."""

    box: NonNegativeFloat = 2
    retention: NonNegativeFloat = 0.2
    kl: NonNegativeFloat = 1
    teacher_box: NonNegativeFloat = 1
    features: tuple[NonNegativeFloat, NonNegativeFloat] = (8, 2)  # At the start and at the end.
    beta: NonNegativeFloat = 0  # BiDet's β: the bottleneck's weight is 1/β, and 0 is none.
    gamma: NonNegativeFloat = 0  # BiDet's γ, the sparse prior's weight.
    after: Share = 0  # Those two count from this share of the run on.
    adaptive: bool = False  # AutoBiDet's forms of the two.


class Augment(Table):
    scale: Annotated[
        tuple[Annotated[float, Field(ge=0.1)], Annotated[float, Field(le=4)]],
        AfterValidator(_ascending),
    ] = (0.7, 1.5)
    stretch: Annotated[float, Field(ge=1, le=4)] = 1.25
    flip: Share = 0.5
    mosaic: Share = 0.3
    tiles: Share = 0  # The share of pictures that are cropped to a tile, as for detect --tile.
    colour: Share = 0.3
    balance: Share = 0.5  # Pictures are drawn in proportion to their rarest class's count^-balance.


class Recipe(Table):
    epochs: PositiveFloat | Literal["auto"] = 30  # "auto" follows from the size of the dataset.
    max_images: NonNegativeInt = 0  # Ends a run on a large dataset sooner; 0 is no limit.
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 16  # For each process.
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    image_size: tuple[Side, Side] = (256, 256)
    # [until, scale] pairs: up to that share of the run, pictures are this much smaller.
    progressive: tuple[tuple[Share, Annotated[float, Field(gt=0, le=1)]], ...] = ()
    data: tuple[str, ...] = ()  # Dataset folders.
    classes: tuple[str, ...] = ()  # The only classes of the data to learn; by default, all.
    fold: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)  # [k, n]: leave out fold k of n.
    start: str = ""  # A model to fine-tune. Its shape is the default for [network].
    teacher: str = ""  # A run to distil, a recipe to train first, or TWIN.
    scenes: Annotated[int, Field(ge=0, le=100_000)] = 0  # Pictures to draw when given no data.
    validations: PositiveInt = 10
    compile: bool = True
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    network: Network = Network()
    method: Method = Method()
    optimiser: Optimiser = Optimiser()
    hardening: Hardening = Hardening()
    loss: Loss = Loss()
    augment: Augment = Augment()

    @field_validator("image_size", mode="before")
    @classmethod
    def _height_and_width(cls, size: Any) -> Any:
        if isinstance(size, str) and "x" in size.lower():
            return size.lower().split("x")
        return (size, size) if isinstance(size, int | str) else size

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        head, (fold, folds) = self.network.head, self.fold
        if self.progressive and head in ("ssd", "faster-rcnn"):
            raise ValueError(f"progressive: the anchors of {head} are made for one image_size")
        if head == "classifier" and (self.loss.beta or self.loss.gamma):
            raise ValueError("loss.beta and loss.gamma are for detectors")
        if self.fold != (0, 0) and not (folds > 1 and 1 <= fold <= folds):
            raise ValueError("fold: [k, n] needs n of 2 or more, and k from 1 to n")
        return self

    def twin(self) -> "Recipe":
        """The same network and schedule with the `float` recipe's method, and this one's wiring."""
        method = Method(
            weights="float",
            activation_bits=32,
            weight_estimator="clipped",
            estimator="clipped",
            shortcuts=self.method.shortcuts,
            downsample=self.method.downsample,
        )
        network = self.network.model_copy(update={"gated": ()})
        loss = Loss(box=self.loss.box, retention=0, kl=0, teacher_box=0, features=(0, 0))
        optimiser = self.optimiser.model_copy(update={"clip": False})
        changes = {"method": method, "network": network, "loss": loss, "optimiser": optimiser}
        return self.model_copy(update={**changes, "teacher": "", "hardening": Hardening()})

    def size_at(self, progress: float) -> tuple[int, int]:
        """The training pictures' height and width at a share of the run."""
        scale = next((scale for until, scale in self.progressive if progress < until), 1)
        height, width = (max(16, round(side * scale)) for side in self.image_size)
        return height, width

    def to_toml(self) -> str:
        lines = []
        for key, value in self.model_dump().items():
            table = value if isinstance(value, dict) else {key: value}
            lines += ["", f"[{key}]"] if table is value else []
            lines += [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in table.items()]
        return "\n".join(lines).replace("\x7f", r"\u007f") + "\n"  # TOML alone escapes DEL.
