"""A benchmark's results as Markdown tables, JSON and a plot."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from earmark_bench.rows import EARMARK, EXACT, Results, Row
from earmark_quantize.fidelity import AT_LEAST, AT_MOST, shortfalls

STEPS = ("decoding", "features", "graph", "scoring")


def tables(results: Results) -> Iterator[str]:
    yield f"{results.machine}. Clips: {results.material}."
    for (model, work, device), rows in groupby(results.rows, _case):
        yield f"\n### {model}: {work} ({device})\n"
        yield "| | Median ms | 95% ms | x real time | x stock int8 | Decode/features/graph/score ms | Load ms | Peak MB | MB | Fidelity |"  # noqa: E501
        yield "|---|--:|--:|--:|--:|--:|--:|--:|--:|---|"
        for row in rows:
            times = map(_number, (row.median_ms, row.p95_ms, row.times_real_time))
            split = " / ".join(_number(row.split_ms.get(step)) or "-" for step in STEPS) if row.split_ms else ""
            sizes = map(_number, (row.load_ms, row.peak_megabytes, row.megabytes))
            ratio = f"{row.ratio:.2f}" if row.ratio else ""
            yield f"| {' | '.join([row.runner, *times, ratio, split, *sizes, _fidelity(row)])} |"
    yield ""
    yield from (f"- {model} is made from: {', '.join(sources)}" for model, sources in results.sources.items())
    yield from (f"- {device}: not measured ({reason})" for device, reason in results.not_measured.items())


def write_json(results: Results, path: Path) -> None:
    path.write_text(json.dumps(asdict(results), indent=1) + "\n", encoding="utf-8")


def write_plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    cases = [(case, list(rows)) for case, rows in groupby(results.rows, _case)]
    heights = [len(rows) + 1 for _, rows in cases]
    figure = Figure(figsize=(8, 0.5 + 0.27 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(cases), squeeze=False, height_ratios=heights)[:, 0]
    for panel, ((model, work, device), rows) in zip(panels, cases, strict=True):
        colours = [{EARMARK: "#0b6e69", EXACT: "#7fb8b4"}.get(row.runner, "#b5b5b5") for row in rows]
        bars = panel.barh([row.runner for row in rows], [row.median_ms for row in rows], color=colours)
        panel.bar_label(bars, [f"{_number(row.median_ms)} ms" for row in rows], padding=3, fontsize=8)
        panel.set_title(f"{model}: {work} ({device})", loc="left", fontsize=9, fontweight="bold", parse_math=False)
        panel.invert_yaxis()
        panel.margins(x=0.12)
        panel.set_xticks([])
        panel.tick_params(length=0, labelsize=8)
        panel.set_frame_on(False)
    figure.supxlabel("Median latency; shorter is better", fontsize=9)
    figure.savefig(path, dpi=110)


def _case(row: Row) -> tuple[str, str, str]:
    return row.model, row.work, row.device


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.1f}"


def _fidelity(row: Row) -> str:
    barred = {name: value for name, value in row.fidelity.items() if name.rpartition(".")[2] in AT_LEAST | AT_MOST}
    figures = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in barred.items())
    return figures + (" (below the bar)" if shortfalls(row.fidelity) else "")
