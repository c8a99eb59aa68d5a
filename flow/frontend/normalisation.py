"""How pixels become a network's input."""

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper

from irdc.flow.frontend.editor import Editor, indices
from irdc.flow.frontend.nodes import ADDED
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.feeds import LUMA, to_grey

RGB = f"picture{ADDED}"  # The input of a graph that has been given one of RGB bytes.
WHITE = 255


class Normalisation(msgspec.Struct, frozen=True):
    """The graph's input is (pixel − mean) / std, in float32, with its channels in its own order."""

    mean: tuple[float, ...] = (0,)
    std: tuple[float, ...] = (WHITE,)
    bgr: bool = False

    def __str__(self) -> str:
        mean, std = (
            f"{x[0]:g}" if len(x) == 1 else "[{:g}, {:g}, {:g}]".format(*x)
            for x in (self.mean, self.std)
        )
        return f"(pixel - {mean}) / {std}, {'BGR' if self.bgr else 'RGB'}"

    def check(self, channels: int) -> None:
        if channels not in (1, 3):
            raise IrdcError(f"the picture must have 1 or 3 channels, not {channels}")
        if not {len(self.mean), len(self.std)} <= {1, channels}:
            raise IrdcError(
                f"give --mean and --std one value, or one for each of {channels} channels"
            )
        if not (np.isfinite([*self.mean, *self.std]).all() and min(self.std) > 0):
            raise IrdcError("--mean must be finite, and --std above 0")
        if max(self.std) < 1:
            raise IrdcError("--mean and --std are in pixel units: multiply torchvision's by 255")

    def constants(self) -> tuple[np.ndarray, np.ndarray]:
        mean, std = (np.array(x, np.float32).reshape(1, -1, 1, 1) for x in (self.mean, self.std))
        return mean, std

    def apply(self, image: np.ndarray, channels: int) -> np.ndarray:
        """RGB bytes [rows, columns, 3] to the graph's input, [1, channels, rows, columns]."""
        if channels == 1:
            image = to_grey(image)
        planes = image[..., :: -1 if self.bgr else 1].transpose(2, 0, 1)[None]
        mean, std = self.constants()
        return (planes.astype(np.float32, order="C") - mean) / std


RAW = Normalisation(std=(1,))


def take_pixels(model: onnx.ModelProto, normalisation: Normalisation) -> None:
    """Give the graph a new input of RGB bytes, and the nodes that make its own from that."""
    editor, picture = Editor(model), model.graph.input[0]
    _, channels, rows, columns = (dim.dim_value for dim in picture.type.tensor_type.shape.dim)
    editor.origin = "input"
    value = editor.quant(RGB, 1, 0, WHITE)
    if channels == 1:
        weights = editor.quant(np.reshape(LUMA, (1, 3, 1, 1)) / 128, 2**-7, -128, 127)
        total = editor.add("Conv", value, weights, [0.5], kernel_shape=[1, 1])
        value = editor.quant(total, 1, 0, WHITE, rounding="FLOOR")
    elif normalisation.bgr:
        value = editor.add("Gather", value, indices(2, 1, 0), axis=1)
    mean, std = normalisation.constants()
    editor.add("Div", editor.add("Sub", value, mean), std, output=picture.name)
    picture.CopyFrom(helper.make_tensor_value_info(RGB, TensorProto.FLOAT, (1, 3, rows, columns)))
    editor.nodes += model.graph.node
    editor.finish()
