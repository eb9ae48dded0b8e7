"""Draws a spectrum's results with Matplotlib, which only plots need."""

from typing import Any

import numpy as np

from ._arrays import Array, to_host
from ._events import DetectedBurst

# A larger waterfall is first reduced to about so many cells on a side, each the highest of its own.
MOST_CELLS = 512
MOST_BOXES = 5000
COLORS = {"min": "#A0A0A0", "mean": "#0072B2", "max": "#D55E00"}


def pyplot() -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("plot() needs Matplotlib; run: pip install matplotlib") from error
    return plt


def _decibels(power: Array) -> Array:
    return 10 * np.log10(to_host(power, "float64").clip(1e-30, None))


def _draw_waterfall(axes: Any, edges: Array, times: Array, power: Array, unit: str) -> None:
    levels, times = _decibels(power), to_host(times, "float64")
    rows, columns = (np.arange(0, size, -(-size // MOST_CELLS)) for size in levels.shape)
    levels = np.maximum.reduceat(np.maximum.reduceat(levels, rows, 0), columns, 1)
    mesh = axes.pcolormesh(
        np.r_[edges[columns], edges[-1]],
        np.r_[times[rows], times[-1]],
        levels,
        vmin=max(np.quantile(levels, 0.1), levels.max() - 120),
        rasterized=True,
    )
    axes.set_ylim(times[-1], times[0])
    axes.figure.colorbar(mesh, ax=axes, label=f"Max level ({unit})")


def _draw_bursts(axes: Any, bursts: list[DetectedBurst]) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Rectangle

    strongest = sorted(bursts, key=lambda burst: -burst.power)[:MOST_BOXES]
    boxes = [Rectangle((each.low, each.start), each.bandwidth, each.duration) for each in strongest]
    axes.add_collection(PatchCollection(boxes, facecolor="none", edgecolor="#FF4FA0", zorder=2))


def plot(
    axes: Any,
    frequency: Array,
    bin_spacing: float,
    traces: dict[str, Array],
    waterfall: tuple[Array, Array] | None,
    bursts: list[DetectedBurst] | None,
    unit: str,
    has_rate: bool,
) -> Any:
    """What `Traces.plot` describes. The waterfall is the edges of its rows, and its power."""
    plt = pyplot()
    from matplotlib.ticker import EngFormatter

    frequency = to_host(frequency, "float64")
    edges = np.r_[frequency, frequency[-1] + bin_spacing] - bin_spacing / 2
    below = None
    if axes is None and (waterfall or bursts):
        axes, below = plt.subplots(2, sharex=True, figsize=(10, 7), layout="constrained")[1]
        below.set_ylabel("Time (s)" if has_rate else "Time (samples)")
        if bursts:
            _draw_bursts(below, bursts)
        if waterfall:
            _draw_waterfall(below, edges, *waterfall, unit)
        else:
            below.autoscale_view()
            below.invert_yaxis()
    elif axes is None:
        axes = plt.subplots(figsize=(10, 4), layout="constrained")[1]

    for name, power in traces.items():
        axes.plot(frequency, _decibels(power), color=COLORS[name], linewidth=0.8, label=name)
    bottom, top = axes.get_ylim()
    axes.set(
        xlim=(edges[0], edges[-1]),
        ylim=(max(bottom, top - 160), top),
        ylabel=f"Level ({unit})",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right", reverse=True)
    lowest = axes if below is None else below
    lowest.set_xlabel("Frequency" if has_rate else "Frequency (cycles per sample)")
    if has_rate:
        # Enough digits to tell a tenth of the band, however far from zero it is.
        scale = 1000 ** np.floor(np.log10(abs(edges).max()) / 3)
        places = max(int(np.ceil(np.log10(10 * scale / (edges[-1] - edges[0])))), 0)
        lowest.xaxis.set_major_formatter(EngFormatter("Hz", places if places > 3 else None))
    return axes.figure
