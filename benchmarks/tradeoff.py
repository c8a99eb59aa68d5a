"""Draws the README's plot of accuracy against frame rate, from the table in docs/performance.md."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

DOCS = Path(__file__).parent.parent / "docs"
STYLES = {"Simulated": ("o", "C0", "irdc, simulated"), "Published": ("s", "C7", "Published")}


def main() -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, legend = figure.subplots(), {}
    for line in (DOCS / "performance.md").read_text(encoding="utf-8").splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if len(cells) == 7 and cells[-1] in STYLES:
            design, chip, _, _, accuracy, rate, kind = cells
            marker, colour, label = STYLES[kind]
            point = float(rate.replace(",", "")), float(accuracy)
            (legend[label],) = axes.plot(*point, marker, color=colour)
            name = design.partition("]")[0].strip("[`")
            axes.annotate(f"{name} ({chip})", point, (6, 0), textcoords="offset points", size=8)
    axes.set(xscale="log", xlim=(3, 1e4), xlabel="frames/s", ylabel="VOC2007 mAP")
    axes.margins(y=0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(alpha=0.3)
    axes.legend(legend.values(), legend.keys())
    figure.savefig(DOCS / "images" / "tradeoff.png", dpi=110)


if __name__ == "__main__":
    main()
