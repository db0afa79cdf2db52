"""The calibration plot, as SVG. It holds numbers and fixed words only."""

import math
from collections.abc import Sequence

from gate.critic.training.metrics import Bin

_MARGIN, _SIDE = 56, 320


def calibration_plot(bins: Sequence[Bin]) -> str:
    def x(share: float) -> float:
        return round(_MARGIN + share * _SIDE, 1)

    def y(share: float) -> float:
        return round(_MARGIN / 2 + (1 - share) * _SIDE, 1)

    size, most = _SIDE + _MARGIN * 3 // 2, max(row.runs for row in bins)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size} {size}" width="{size}" height="{size}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        "<title>Calibration: the share of runs that succeeded, by score</title>",
        f'<rect width="{size}" height="{size}" fill="white"/>',
    ]
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts += [
            f'<path d="M{x(tick)} {y(0)}V{y(1)}M{x(0)} {y(tick)}H{x(1)}" stroke="#ddd"/>',
            f'<text x="{x(tick)}" y="{y(0) + 16}">{tick:g}</text>',
            f'<text x="{x(0) - 6}" y="{y(tick) + 4}" text-anchor="end">{tick:g}</text>',
        ]
    line = " ".join(f"{x(row.predicted)},{y(row.observed)}" for row in bins)
    parts += [
        f'<path d="M{x(0)} {y(0)}L{x(1)} {y(1)}" stroke="#888" stroke-dasharray="4"/>',
        f'<polyline points="{line}" fill="none" stroke="#1f6fb2"/>',
        *(
            f'<circle cx="{x(row.predicted)}" cy="{y(row.observed)}" r="{2 + 7 * math.sqrt(row.runs / most):.1f}" '
            f'fill="#1f6fb2"><title>{row.runs} runs</title></circle>'
            for row in bins
        ),
        f'<text x="{x(0.5)}" y="{y(0) + 38}">Score (a larger dot holds more runs)</text>',
        f'<text transform="translate(14 {y(0.5)}) rotate(-90)">Share that succeeded</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)
