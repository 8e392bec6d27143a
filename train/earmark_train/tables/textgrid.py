"""A Praat TextGrid, in its long form or its short one.

Both are the same sequence of numbers, quoted texts and flags, and all else in them is comment. praatio goes by
the long form's lines instead: it drops minus signs, refuses `5e-05`, and takes a file that was cut short.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from earmark_train.errors import DataError
from earmark_train.tables.table import TimedRow

TOKEN = re.compile(r'"(?P<text>[^"]*(?:""[^"]*)*)"|<(?P<flag>\w+)>|(?P<number>[-+.\d"][^\s"!]*)|!.*|[^\s="!]+')
TIMES_AN_ENTRY = {"IntervalTier": 2, "TextTier": 1}
MOST_COUNT_DIGITS = 9


def textgrid_rows(text: str, path: Path) -> Iterator[TimedRow]:
    """Every interval and point that has a text, from all tiers."""
    values = _Values(text, path)
    if values.take("text", "text")[1] != "TextGrid":
        raise DataError(f"{path} is a file of Praat's, but no TextGrid")
    has_tiers = values.take("number", "number", "flag")[2] == "exists"
    for _ in range(values.count() if has_tiers else 0):
        kind = values.take("text", "text", "number", "number")[0]
        if kind not in TIMES_AN_ENTRY:
            raise values.error("a tier must be an IntervalTier or a TextTier")
        for _ in range(values.count()):
            *times, label = values.take(*["number"] * TIMES_AN_ENTRY[kind], "text")
            if label := label.strip().replace('""', '"'):
                yield values.line, times[0], times[-1], label
    values.finish()


class _Values:
    def __init__(self, text: str, path: Path) -> None:
        self.line = 1
        self._text, self._path, self._place = text, path, 0
        self._tokens = (token for token in TOKEN.finditer(text) if token.lastgroup)

    def take(self, *kinds: str) -> list[str]:
        values = []
        for kind in kinds:
            if not (token := self._next()):
                raise self.error("it ends before the tiers and intervals that it states")
            if token.lastgroup != kind:
                raise self.error(f"a {kind} belongs here, not {token[0]!r:.40}")
            values.append(token[kind])
        return values

    def count(self) -> int:
        (number,) = self.take("number")
        if not number.isdecimal() or len(number) > MOST_COUNT_DIGITS:
            raise self.error(f"{number!r:.40} is no count")
        return int(number)

    def finish(self) -> None:
        if self._next():
            raise self.error("it has more tiers or intervals than it states")

    def error(self, problem: str) -> DataError:
        return DataError(f"{self._path}, line {self.line}: the TextGrid is not whole: {problem}")

    def _next(self) -> re.Match[str] | None:
        if token := next(self._tokens, None):
            self.line += self._text.count("\n", self._place, token.start())
            self._place = token.start()
        return token
