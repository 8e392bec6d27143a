"""Time the cases that were asked for, and give each line of the tables as soon as it is known."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from earmark import Model, OptionError
from earmark_bench.features.cases import CASES, Case
from earmark_bench.features.delays import delay_table
from earmark_bench.features.inputs import RATE, Inputs
from earmark_bench.features.native import Native
from earmark_bench.features.rows import HEADER, table_row

DELAYS = "delays"
SHORTEST_TALK_SECONDS = 30


def choose(only: Sequence[str], scale: float = 1) -> list[Case]:
    """The cases whose feature, interface and input hold all the words of any of `only`."""
    chosen = [case for case in CASES if not only or any(_matches(case, words) for words in only)]
    if unknown := [words for words in only if words != DELAYS and not any(_matches(case, words) for case in chosen)]:
        features = ", ".join(dict.fromkeys([*(case.feature.split()[0].strip(",") for case in CASES), DELAYS]))
        raise OptionError(f"no row holds the words {unknown[0]!r}; the features are: {features}")
    return list(dict.fromkeys(replace(case, input=case.input and case.input.scaled(scale)) for case in chosen))


def time_features(
    only: Sequence[str], scale: float, folder: Path | None, encoder: str, open_model: Callable[[str], Model]
) -> Iterator[str]:
    """`folder` keeps the inputs between runs. `encoder` is exported, and trained on as `open_model` gives it."""
    cases = choose(only, scale)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        inputs = Inputs(folder or scratch)
        inputs.folder.mkdir(parents=True, exist_ok=True)
        native, browser = Native(inputs, scratch, encoder, open_model), None
        if cases:
            yield HEADER
        # Chromium starts last, so that it takes nothing from the others.
        for case in sorted(cases, key=lambda case: case.interface == "browser"):
            if case.interface == "browser" and not browser:
                from earmark_bench.features.in_browser import open_browser

                browser = stack.enter_context(open_browser(inputs))
            if case.input and (case.decodes or case.graph):
                inputs.read_once(case.input)
            found = (browser or native).measure(case)
            yield table_row(case.feature, case.interface, str(case.input or encoder), found)
    if not only or DELAYS in only:
        yield ""
        yield from delay_table(inputs.talk[: max(round(len(inputs.talk) * scale), SHORTEST_TALK_SECONDS * RATE)])


def _matches(case: Case, words: str) -> bool:
    def split(text: str) -> set[str]:
        return set(text.replace(",", "").casefold().split())

    return split(words) <= split(f"{case.feature} {case.interface} {case.input or ''}")
