"""A recipe: everything that decides a training run, as validated data."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from irdc.model.recipe.architecture import Architecture, Method
from irdc.model.recipe.table import Share, Span, Table, ascending

TWIN = "twin"  # As a teacher: the recipe's own network, in float.

Side = Annotated[int, Field(ge=16, le=2048)]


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
    backbone: PositiveFloat = 0.1  # A pretrained body's rate, as a multiple of `rate`.
    fixed: tuple[str, ...] = ()  # Stages or blocks that stay as they start.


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
        AfterValidator(ascending),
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
    start: str = ""  # A model to fine-tune. It gives the defaults of its network's settings.
    teacher: str = ""  # A run to distil, a recipe to train first, or TWIN.
    scenes: Annotated[int, Field(ge=0, le=100_000)] = 0  # Pictures to draw when given no data.
    validations: PositiveInt = 10
    compile: bool = True
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    network: Architecture = Architecture()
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
        for bits in () if self.is_float else self.network.bits.values():
            self.method.check_weight_bits(bits.weights or 1)
        return self

    @property
    def is_float(self) -> bool:
        return self.method.is_float or bool(self.network.backbone)

    def twin(self) -> "Recipe":
        """The same network and schedule with the `float` recipe's method, and this one's wiring."""
        method = Method(
            weights="float",
            activation_bits=32,
            weight_estimator="clipped",
            estimator="clipped",
            order=self.method.order,
            shortcuts=self.method.shortcuts,
            downsample=self.method.downsample,
        )
        network = self.network.model_copy(update={"gated": (), "bits": {}})
        loss = Loss(box=self.loss.box, retention=0, kl=0, teacher_box=0, features=(0, 0))
        optimiser = self.optimiser.model_copy(update={"clip": False})
        changes = {"method": method, "network": network, "loss": loss, "optimiser": optimiser}
        return self.model_copy(update={**changes, "teacher": "", "hardening": Hardening()})

    def size_at(self, progress: float) -> tuple[int, int]:
        """The training pictures' height and width at a share of the run."""
        scale = next((scale for until, scale in self.progressive if progress < until), 1)
        # A neck doubles maps, so theirs must halve exactly.
        unit = 1 if self.network.neck == "none" else self.network.heads[-1]
        least = -(-16 // unit)
        height, width = (unit * max(least, round(side * scale / unit)) for side in self.image_size)
        return height, width
