"""How a difference between two stages is reported."""

from irdc.flow.graph import Operator
from irdc.hw.driver.errors import IrdcError


class MismatchError(IrdcError):
    def __init__(self, stage: str, earlier: str, picture: int, place: str) -> None:
        super().__init__(f"{stage} differs from {earlier}, first at {place}")
        self.picture = picture  # Its index.


class RoundingError(MismatchError):
    """Fixed point only approaches a foreign file's scales, and some values round the other way."""

    def __init__(self, picture: int, place: str, share: float) -> None:
        super().__init__("the FINN graph", "QONNX", picture, place)
        self.share = share  # The largest, in any layer, of the values that are a step off.


def describe(operator: Operator) -> str:
    return f"layer {operator.origin or operator.name} ({type(operator).__name__})"
