"""A few bad pictures or boxes are named and left out. Many mean that the set is misread."""

import logging
from collections.abc import Sequence

from irdc.hw.driver.errors import IrdcError

MOST_NAMED = 100

log = logging.getLogger(__name__)


def too_many(count: int, total: int) -> bool:
    """Over 2%. A small set may have up to three, if that is at most a third of it."""
    return count > max(total // 50, min(3, total // 3))


def refuse_many(faults: Sequence[str], total: int, things: str) -> None:
    if too_many(len(faults), total):
        share = f"\n{len(faults):,} of the {total:,} {things} have faults: too many to leave out"
        raise IrdcError(faults[0] + (share if len(faults) > 1 else ""))


def name_faults(faults: Sequence[str], things: str) -> None:
    for fault in faults[:MOST_NAMED]:
        log.warning("Left out a %s. %s", things, fault)
    if len(faults) > MOST_NAMED:
        log.warning("Left out %d more like that", len(faults) - MOST_NAMED)
