"""A list of layers as it grows, with the passes that only copy or rearrange a map."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.hardware.arithmetic import round_up
from irdc.flow.looped import maps
from irdc.flow.looped.isa import BLOCK, Region
from irdc.flow.looped.layer import Destination, Layer
from irdc.flow.looped.maps import BYTES, Coding, Map, View
from irdc.flow.looped.post import Post, Scale


class Builder:
    def __init__(self, images: int) -> None:
        self.images = images
        self.layers: list[Layer] = []
        self.operators: tuple[Operator, ...] = ()  # Those that the next layers belong to.

    def new(self, size: Sequence[int], lanes: np.ndarray, coding: Coding, *region: Region) -> View:
        return View.new((self.images, *size[:2], int(lanes[-1]) + 1), coding, *region)

    def layer(self, lanes: np.ndarray, weights: np.ndarray, post: Post, **fields: Any) -> Layer:
        """`weights` and `post` go by channels, and `lanes` says where each of those goes."""
        spread = np.zeros((round_up(lanes[-1] + 1, BLOCK), *weights.shape[1:]), np.int16)
        spread[lanes] = weights
        return Layer(operators=self.operators, weights=spread, post=post.in_lanes(lanes), **fields)

    def pointwise(self, source: Map, post: Post, **fields: Any) -> Layer:
        """A layer whose sums are the source's values. The channels keep their lanes."""
        lanes, fields = maps.lanes_of(source), {"shape": source[0].shape[:3], **fields}
        ones = np.ones((len(lanes), 1, 1, 1))
        return self.layer(lanes, ones, post, source=source, depthwise=True, **fields)

    def copy(self, source: Map, target: View) -> None:
        if target.coding == maps.SIGNS:
            scale, zero = Scale(0, 1), 0
        else:
            scale = Scale(*maps.bounds(source))
            zero = 0 if target.buffer.region == Region.OUTPUT else target.coding.zero
        self.layers.append(self.pointwise(source, Post.of(scale), second=Destination(target, zero)))

    def recoded(self, source: Map, coding: Coding, *region: Region) -> Map:
        lanes = maps.lanes_of(source)
        self.copy(source, target := self.new(source[0].shape[1:], lanes, coding, *region))
        return maps.with_gaps(target, lanes)

    def uniform(self, source: Map, coding: Coding) -> Map:
        return source if all(v.coding == coding for v in source) else self.recoded(source, coding)

    def selected(self, source: Map, channels: np.ndarray, lanes: np.ndarray) -> Map:
        """Put some channels into other lanes, by a convolution of their codes with 0 and 1."""
        coding = maps.common_coding(source)
        source, target = self.uniform(source, coding), self.new(source[0].shape[1:], lanes, coding)
        weights = np.zeros((len(channels), 1, 1, maps.channels_of(source)), np.int16)
        weights[np.arange(len(channels)), 0, 0, channels] = 1
        codes = Coding(0, 1, min(coding.top, BYTES.top))
        for index, half in enumerate(target.halves()):
            layer = self.layer(
                lanes,
                weights,
                Post.of(Scale(0, codes.top)),
                source=tuple(replace(view.halves()[index], coding=codes) for view in source),
                depthwise=False,
                shape=target.shape[:3],
                second=Destination(half, 0),
            )
            self.layers.append(layer)
        return maps.with_gaps(target, lanes)

    def in_lanes(self, source: Map, lanes: np.ndarray) -> Map:
        if np.array_equal(maps.lanes_of(source), lanes):
            return source
        return self.selected(source, np.arange(len(lanes)), lanes)

    def gathered(self, source: Map, channels: np.ndarray) -> Map:
        picked = maps.addressed(source, channels)
        return picked or self.selected(source, channels, np.arange(len(channels)))
