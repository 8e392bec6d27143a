"""What was measured, and its table."""

from dataclasses import dataclass

from earmark_bench.features.floors import Floor

HEADER = (
    "| Feature | Interface | Input | Seconds | Floor | Times the floor | Start / decode / graph / write | Also |\n"
    "|---|---|---|--:|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    floor: Floor
    # Peak memory, or how the page bore it.
    remark: str = ""


def table_row(feature: str, interface: str, input: str, found: Measurement) -> str:
    floor = found.floor
    parts = " / ".join(f"{part:.2f}" if part else "-" for part in vars(floor).values())
    figures = f"{found.seconds:.2f} | {floor.seconds:.2f} | {found.seconds / floor.seconds:.1f}"
    return f"| {feature} | {interface} | {input} | {figures} | {parts} | {found.remark} |"
