"""Draws the part `debezium` as SVG: a panel for each server, and two bars for each measure."""

from collections.abc import Iterator
from html import escape

LABELS_WIDTH = 170
PANEL_WIDTH = 350
BAR_WIDTH = 210
BAR_HEIGHT = 14
ROW_HEIGHT = 44
TOP = 76
OURS, THEIRS, INK, FAINT = "#0b6e99", "#b9bfc6", "#1f2328", "#59636e"


def _text(x: float, y: float, words: str, color: str = INK, weight: int = 400) -> str:
    style = f'fill="{color}" font-weight="{weight}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _bar(x: float, y: float, width: float, color: str, words: str) -> Iterator[str]:
    size = f'width="{width:.1f}" height="{BAR_HEIGHT}"'
    yield f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{color}"/>'
    yield _text(x + width + 6, y + BAR_HEIGHT - 2, words)


def draw_race(rows: list[list[str]], machine: str) -> str:
    """The bars of one measure share a linear scale, on which the longest has the full width."""
    servers = list(dict.fromkeys(row[0] for row in rows))
    measures = list(dict.fromkeys(row[1] for row in rows))
    width = LABELS_WIDTH + PANEL_WIDTH * len(servers)
    height = TOP + ROW_HEIGHT * len(measures) + 24
    shapes = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *_bar(LABELS_WIDTH, 14, BAR_HEIGHT, OURS, "tailrace"),
        *_bar(LABELS_WIDTH + 100, 14, BAR_HEIGHT, THEIRS, "Debezium"),
        _text(12, height - 12, f"Shorter is better. Measured on {machine}.", FAINT),
    ]
    for i, server in enumerate(servers):
        shapes.append(_text(LABELS_WIDTH + PANEL_WIDTH * i, TOP - 14, server, weight=600))
    for i, measure in enumerate(measures):
        shapes.append(_text(12, TOP + ROW_HEIGHT * i + BAR_HEIGHT + 5, measure))
    for server, measure, unit, ours, theirs, *_ in rows:
        x = LABELS_WIDTH + PANEL_WIDTH * servers.index(server)
        y = TOP + ROW_HEIGHT * measures.index(measure)
        scale = BAR_WIDTH / max(
            float(each) for row in rows if row[1] == measure for each in row[3:5]
        )
        shapes += _bar(x, y, scale * float(ours), OURS, f"{ours} {unit}")
        shapes += _bar(x, y + BAR_HEIGHT + 2, scale * float(theirs), THEIRS, f"{theirs} {unit}")
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
