"""Draws two panels of dots on logarithmic axes, as SVG. Each row of dots has its geometric mean marked."""
import math
import statistics
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

WIDTH, TOP, ROW_HEIGHT = 860, 62, 54
STYLE = ("text{font:12px sans-serif;fill:#444}.title{font-weight:bold;fill:#111}.middle{text-anchor:middle}"
         ".grid{stroke:#ddd}.mean{stroke:#111;stroke-width:2}.ours{fill:#2f6fb3}.theirs{fill:#d9822b}"
         ".dot{fill-opacity:.5}")


class Strip(NamedTuple):
    kind: str  # "ours" or "theirs"
    values: list[float]


class Panel(NamedTuple):
    title: str
    ticks: list[float]
    rows: dict[str, list[Strip]]


def draw_panel(panel: Panel, left: int, width: int) -> Iterator[str]:
    values = [*panel.ticks, *(value for strips in panel.rows.values() for strip in strips for value in strip.values)]

    def x_of(value: float) -> str:
        return f"{left + width * math.log(value / min(values)) / math.log(max(values) / min(values)):.1f}"

    bottom = TOP + ROW_HEIGHT * len(panel.rows)
    yield f"<text class='title' x='{left}' y='{TOP - 12}'>{escape(panel.title)}</text>"
    for tick in panel.ticks:
        yield f"<path class='grid' d='M{x_of(tick)} {TOP}V{bottom}'/>"
        yield f"<text class='middle' x='{x_of(tick)}' y='{bottom + 16}'>{tick:,g}</text>"
    for row, strips in enumerate(panel.rows.values()):
        y = TOP + ROW_HEIGHT * row + 32
        for strip in strips:
            yield f"<g class='{strip.kind} dot'>" + "".join(
                f"<circle cx='{x_of(value)}' cy='{y + index % 5 * 3 - 6}' r='3'/>"
                for index, value in enumerate(strip.values)) + "</g>"
            mean = statistics.geometric_mean(strip.values)
            yield f"<path class='mean' d='M{x_of(mean)} {y - 11}v22'/>"
            yield f"<text class='middle title' x='{x_of(mean)}' y='{y - 15}'>{mean:.{0 if mean >= 10 else 2}f}</text>"


def draw(first: Panel, second: Panel, legend: dict[str, str]) -> str:
    height = TOP + ROW_HEIGHT * len(first.rows) + 28
    parts = [f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' viewBox='0 0 {WIDTH} {height}'>",
             f"<style>{STYLE}</style><rect width='100%' height='100%' fill='white'/>"]
    for index, (kind, name) in enumerate(legend.items()):
        x = 84 + 90 * index
        parts.append(f"<circle class='{kind}' cx='{x}' cy='18' r='4'/><text x='{x + 9}' y='22'>{escape(name)}</text>")
    parts.append("<path class='mean' d='M290 11v14'/><text x='298' y='22'>geometric mean</text>")
    for row, name in enumerate(first.rows):
        parts.append(f"<text x='12' y='{TOP + ROW_HEIGHT * row + 36}'>{escape(name)}</text>")
    return "\n".join([*parts, *draw_panel(first, 80, 470), *draw_panel(second, 610, 230), "</svg>\n"])
