"""A bar for each workload's speed-up over PyTorch, on a logarithmic axis, as SVG."""

import math
from html import escape

ROW, TOP, LEFT, WIDTH, LOWEST, HIGHEST = 17, 46, 210, 480, 0.5, 32


def chart(title: str, speed_ups: dict[str, float]) -> str:
    ticks = [2**power for power in range(6) if 2**power < 2 * max(*speed_ups.values(), 1)]

    def x_of(speed_up: float) -> float:
        return LEFT + WIDTH * math.log(min(max(speed_up, LOWEST), HIGHEST) / LOWEST, ticks[-1] / LOWEST)

    height, parity = TOP + ROW * len(speed_ups) + 8, x_of(1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{height}" style="font: 12px sans-serif">',
        f'<rect width="100%" height="100%" fill="white"/><text x="8" y="18" font-weight="bold">{escape(title)}</text>',
    ]
    for tick in ticks:
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP - 4}V{height}" stroke="#ddd"/>')
        parts.append(f'<text x="{x_of(tick):.0f}" y="{TOP - 8}" text-anchor="middle">{tick}x</text>')
    for row, (name, speed_up) in enumerate(sorted(speed_ups.items(), key=lambda item: -item[1])):
        y, end = TOP + ROW * row + 8, x_of(speed_up)
        colour = "#d9541e" if speed_up >= 1 else "#667"
        parts.append(f'<text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{escape(name)}</text>')
        parts.append(f'<path d="M{parity:.0f} {y}H{end:.1f}" stroke="{colour}" stroke-width="12"/>')
        parts.append(f'<text x="{max(end, parity) + 5:.0f}" y="{y + 4}">{speed_up:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])
