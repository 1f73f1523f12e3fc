"""Draws one-thread latency as an SVG, with a panel of bars for each model."""

import math
from html import escape

from figures import Figures, latency
from report import MILLISECOND, rounded
from runners import LIBRARIES, is_tried
from suite import title

_COLUMNS = 3
_MARGIN = 20
_HEADING_HEIGHT = 70
_PANEL_WIDTH = 280
_NAME_WIDTH = 100
_BAR_WIDTH = 106
_ROW_HEIGHT = 17

# With its own background, the chart is legible even if the page's theme is not the system's.
_STYLE = """
text { font: 12px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #59636e }
.strong, .heading { font-weight: 600; fill: #1f2328 }
.heading { font-size: 14px }
.page { fill: #ffffff } .peer { fill: #b6bfc9 } .ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 } .strong, .heading { fill: #f0f6fc }
  .page { fill: #0d1117 } .peer { fill: #4d5561 } .ours { fill: #4493f8 }
}
"""


def _text(x: float, y: float, words: str, style: str = "plain") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def _panel(name: str, times: dict[str, float | None], left: int, top: int) -> list[str]:
    fastest = min(filter(None, times.values()))
    shapes = [_text(left, top + 12, title(name), "heading")]
    for row, (library, seconds) in enumerate(times.items(), 1):
        x, y = left + _NAME_WIDTH, top + 4 + row * _ROW_HEIGHT
        style, colour = ("strong", "ours") if library == "litevm" else ("plain", "peer")
        shapes.append(_text(left, y + 10, LIBRARIES[library], style))
        if seconds is None:
            shapes.append(_text(x, y + 10, "no result" if is_tried(library, name) else "not tried"))
            continue
        width = _BAR_WIDTH * fastest / seconds
        shapes.append(f'<rect x="{x}" y="{y}" width="{width:.1f}" height="12" class="{colour}"/>')
        shapes.append(_text(x + width + 5, y + 10, f"{rounded(seconds / MILLISECOND)} ms", style))
    return shapes


def draw_chart(figures: Figures) -> str:
    libraries = [library for library in LIBRARIES if library in figures.versions]
    panels = {
        name: times
        for name in figures.models
        if any((times := {each: figures.best(latency, name, each) for each in libraries}).values())
    }
    panel_height = (len(libraries) + 2) * _ROW_HEIGHT + 4
    width = 2 * _MARGIN + _COLUMNS * _PANEL_WIDTH
    height = _HEADING_HEIGHT + math.ceil(len(panels) / _COLUMNS) * panel_height
    heading = "Speed on one thread, at batch 1. Longer is faster."
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
        f"<title>{heading}</title>",
        f"<style>{_STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="6" class="page"/>',
        _text(_MARGIN, 30, heading, "heading"),
        _text(
            _MARGIN, 48, f"{figures.cpu}, {figures.simd.upper()}. Models are float32 unless marked."
        ),
    ]
    for index, (name, times) in enumerate(panels.items()):
        row, column = divmod(index, _COLUMNS)
        left, top = _MARGIN + column * _PANEL_WIDTH, _HEADING_HEIGHT + row * panel_height
        shapes += _panel(name, times, left, top)
    return "\n".join([*shapes, "</svg>\n"])
