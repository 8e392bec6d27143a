"""A column of numbers, with decimal points or decimal commas."""

import math
import re
from collections.abc import Sequence

BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
NUMBER = re.compile(r"([+-]?)((?:\d+:){0,2})((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?) ?(%?)")
MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class NumberError(ValueError):
    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def read_numbers(cells: Sequence[str], comma_is_decimal: bool = False) -> list[float]:
    """NaN for a blank. `1:02.5` is 62.5, and `12%` is 0.12."""
    values = [read_number(cell) for cell in cells]
    if None in values:
        raise NumberError(values.index(None), "is not a number; write it with no unit and no thousands separator")
    commas = [index for index, cell in enumerate(cells) if "," in cell]
    doubtful = [index for index in commas if MAY_BE_THOUSANDS.fullmatch(cells[index])]
    if commas and any("." in cell for cell in cells):
        raise NumberError(commas[0], "has a comma, and others in its column a point; use one decimal mark, alone")
    if commas and doubtful == commas and not comma_is_decimal:
        raise NumberError(commas[0], "may have a decimal comma or a thousands separator; write it with a point")
    return [value for value in values if value is not None]


def read_number(cell: str) -> float | None:
    if cell.casefold() in BLANKS:
        return math.nan
    if not (match := NUMBER.fullmatch(cell.replace("\u2212", "-"))):
        return None
    sign, clock, last, percent = match.groups()
    value = 0.0
    for part in [*clock.split(":")[:-1], last.replace(",", ".")]:
        value = 60 * value + float(part)
    return value * (-1 if sign == "-" else 1) / (100 if percent else 1) if math.isfinite(value) else None
