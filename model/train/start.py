"""The weights that a run starts from."""

from irdc.model.data import Dataset
from irdc.model.networks.model import DetectionModel, QuantisedModel
from irdc.model.train.distil import inherit_filters
from irdc.model.train.transfer import transfer


def initialise(
    network: DetectionModel,
    start: DetectionModel | None,
    teacher: DetectionModel | None,
    training: Dataset,
) -> None:
    """Take what the network can from the model that it starts from, or else from its teacher."""
    own_body = isinstance(network, QuantisedModel) and network.recipe.network.body == "irdc"
    if start:
        transfer(start, network)
    elif own_body and teacher and teacher.recipe.network.backbone:
        assert isinstance(network, QuantisedModel)
        inherit_filters(network, teacher.get_submodule("backbone"))
