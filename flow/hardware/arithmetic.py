"""The small sums that sizing hardware keeps needing."""

from functools import cache


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def clog2(count: int) -> int:
    return (count - 1).bit_length()


def power_of_two(least: int) -> int:
    return 1 << clog2(least)


@cache
def divisors(value: int) -> tuple[int, ...]:
    small = [d for d in range(1, int(value**0.5) + 1) if value % d == 0]
    return tuple(sorted({*small, *(value // d for d in small)}))
