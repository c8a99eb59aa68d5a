"""The weights that a run starts from."""

from torch import Tensor

from irdc.model.data import Dataset
from irdc.model.networks.model import DetectionModel
from irdc.model.recipe.architecture import IRDC
from irdc.model.recipe.schema import Recipe
from irdc.model.train import calibrate
from irdc.model.train.distil import inherit_filters, is_lowered
from irdc.model.train.loader import Batches
from irdc.model.train.transfer import transfer

CALIBRATION_BATCHES, CALIBRATION_PIXELS = 8, 32 * 256 * 256  # The pixels are of each batch.


def _pictures(training: Dataset, recipe: Recipe) -> list[Tensor]:
    """A few batches at the full size, as training will see them."""
    height, width = recipe.image_size
    count = min(max(CALIBRATION_PIXELS // (height * width), 2), 64)
    images = count * CALIBRATION_BATCHES
    brief = {"batch_size": count, "epochs": images, "max_images": images, "progressive": ()}
    batches = Batches(training, recipe.model_copy(update=brief), 1)
    return [batches[number][0] for number in range(CALIBRATION_BATCHES)]


def _precision(recipe: Recipe) -> tuple:
    return recipe.method, recipe.network.bits, recipe.network.stream_bits


def initialise(
    network: DetectionModel,
    start: DetectionModel | None,
    teacher: DetectionModel | None,
    training: Dataset,
) -> None:
    """Take what the network can from the model that it starts from, or else from its teacher.

    Then choose any steps that are calibrated, unless they came with the weights.
    """
    recipe = network.recipe
    own_body = recipe.network.body == IRDC and not recipe.network.backbone
    source = start or (teacher if teacher and is_lowered(network, teacher) else None)
    if source:
        transfer(source, network)
    elif teacher and teacher.recipe.network.backbone and own_body:
        inherit_filters(network, teacher.get_submodule("backbone"))

    unchanged = source and _precision(source.recipe) == _precision(recipe)
    if unchanged or not recipe.method.is_calibrated:
        return
    pixels, *_ = batches = _pictures(training, recipe)
    calibrate.calibrate_weights(network)
    if source:
        calibrate.round_weights(network, source, batches)
    calibrate.calibrate_steps(network, source, pixels)
    if source:
        calibrate.match_norms(network, source, pixels)
