"""Draws docs/speed.svg from the table of speeds in the README."""

import math
import re
from html import escape
from pathlib import Path

ROOT = Path(__file__).parents[1]
LABELS, PER_DOUBLING, LINE = 370, 75, 26


def position(ratio: float) -> float:
    """On a logarithmic scale that starts at one half."""
    return round(LABELS + PER_DOUBLING * math.log2(2 * ratio), 1)


def main() -> None:
    rows = re.findall(r"^\| (.+) \| (.+) \| ([\d.]+) \|$", (ROOT / "README.md").read_text(), re.M)
    height = LINE * (len(rows) + 2)
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for ratio in 1, 2, 4, 8, 16:
        x, shade = position(ratio), "#333" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{x} 8V{height - LINE - 8}" stroke="{shade}"/>')
        parts.append(f'<text x="{x}" y="{height - 14}" text-anchor="middle">{ratio}x</text>')
    for number, (job, peer, figure) in enumerate(rows):
        y, end = LINE * number + 26, position(float(figure))
        label = escape(f"{job}, beside {peer}".replace("`", ""))
        parts.append(f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{label}</text>')
        parts.append(f'<path d="M{LABELS} {y - 4}H{end}" stroke="#2a6f97" stroke-width="14"/>')
        parts.append(f'<text x="{end + 6}" y="{y}">{figure}</text>')
    size = f'width="{position(32)}" height="{height}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    (ROOT / "docs" / "speed.svg").write_text("\n".join([head, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
