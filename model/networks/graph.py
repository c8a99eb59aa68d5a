"""A module whose submodules are wired as a graph. Trained and frozen networks are both one."""

from collections.abc import Iterable, Mapping, Sequence

from torch import Tensor, nn


class ModuleGraph(nn.Module):
    """Each node is a submodule, such as `stage2.0.conv`, and its output has the same name."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[str, tuple[str, ...]] = {}  # Of each node, in an order that runs.

    def _path(self, name: str) -> str:
        """Where a node's module is."""
        return name

    def layer(self, name: str) -> nn.Module:
        return self.get_submodule(self._path(name))

    def add_node(self, name: str, module: nn.Module, inputs: Iterable[str]) -> None:
        *path, last = self._path(name).split(".")
        parent: nn.Module = self
        for part in path:
            if not hasattr(parent, part):
                parent.add_module(part, nn.Module())
            parent = parent.get_submodule(part)
        parent.add_module(last, module)
        self.inputs[name] = tuple(inputs)

    def run(self, given: Mapping[str, Tensor], wanted: Sequence[str]) -> list[Tensor]:
        """The wanted outputs. Only the nodes between them and the given ones run."""
        values, last_reader = dict(given), dict.fromkeys(wanted, "")
        for name, inputs in reversed(self.inputs.items()):
            if name in last_reader and name not in given:
                last_reader = dict.fromkeys(inputs, name) | last_reader
        for name, inputs in self.inputs.items():
            if name in last_reader and name not in given:
                values[name] = self.layer(name)(*[values[each] for each in inputs])
                for each in set(inputs):
                    if last_reader[each] == name:
                        del values[each]  # A large picture's maps would not all fit in memory.
        return [values[name] for name in wanted]
