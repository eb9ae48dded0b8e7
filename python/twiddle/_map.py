"""A rendered image with its extent and its units, and the colours to draw it in."""

import dataclasses
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, to_host
from ._plot import pyplot


def colormap(name: str) -> Array:
    """The colours of heat, viridis, inferno or blue-red, from low to high, as n x 3 bytes."""
    return (np.array(_core.colors_of(name))[:, None] >> [16, 8, 0] & 255).astype(np.uint8)


@dataclasses.dataclass(frozen=True)
class Map:
    """What `Renderer.map` returns. NumPy takes it for its pixels.

    Attributes:
        pixels: As [y, x] with y rising, in `unit`.
        extent: The left, right, bottom and top edges, in `length_unit`, as `imshow` takes them.
        axes: The names of the horizontal and vertical axes. They are x, y or z if they show that
            coordinate, and u and v if they show the distance from the centre.
        quantity: Such as "Column density".
        unit, length_unit: Such as "Msun/pc^2" and "kpc", or None for the particles' own.
        epoch: Such as "z = 2.6" or "t = 1.25 Myr", if the snapshot states one.
        kind: "density", "velocity", or "mean" for any other weighted mean.
        assumption: How a temperature was derived.
    """

    pixels: Array
    extent: tuple[float, float, float, float]
    axes: tuple[str, str]
    quantity: str
    unit: str | None
    length_unit: str | None
    epoch: str | None
    kind: str
    assumption: str | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(to_host(self.pixels, "float64"), dtype, copy=copy)

    def _limits(self, vmin: float | None, vmax: float | None) -> tuple[float, float]:
        """The ends of the colour scale, where they are not given."""
        pixels = np.asarray(self)
        values = pixels[np.isfinite(pixels)]
        low, high = (values.min(), values.max()) if values.size else (0, 0)
        if self.kind == "velocity":
            given = [abs(end) for end in (vmin, vmax) if end is not None]
            high = max(given or [-low, high])
            low = -high
        elif self.kind == "density":
            low = max(low, 1e-5 * high)  # Under that lie the ripples of the FFT.
        return low if vmin is None else vmin, high if vmax is None else vmax

    def plot(
        self,
        axes: Any = None,
        *,
        colormap: str | None = None,
        vmin: float | None = None,
        vmax: float | None = None,
        **options: Any,
    ) -> Any:
        """Draws it with labels and a colour bar, and returns the Matplotlib figure.

        Args:
            axes: Those to draw in. By default it makes a figure.
            colormap: One of Twiddle's. By default it is heat, or blue-red for a velocity.
            vmin, vmax: The ends of the colour scale, which is logarithmic if both are positive.
            **options: Passed to `imshow`, such as `norm` or Matplotlib's own `cmap`.
        """
        plt = pyplot()
        axes = axes or plt.subplots(layout="constrained")[1]
        pixels = np.asarray(self)
        colors = _colors(colormap or ("blue-red" if self.kind == "velocity" else "heat"))
        style: dict[str, Any] = {"origin": "lower", "extent": self.extent, "cmap": colors}
        if "norm" not in options:
            vmin, vmax = self._limits(vmin, vmax)
            style["norm"] = "log" if vmin > 0 else "linear"
            pixels = np.maximum(pixels, vmin)
        picture = axes.imshow(pixels, vmin=vmin, vmax=vmax, **style | options)
        title = ", ".join(filter(None, [self.epoch, self.assumption]))
        horizontal, vertical = (_label(name, self.length_unit) for name in self.axes)
        axes.set(xlabel=horizontal, ylabel=vertical, title=title)
        axes.figure.colorbar(picture, ax=axes).set_label(
            _label(self.quantity, self.unit), parse_math=False
        )
        return axes.figure


def _colors(name: str) -> Any:
    from matplotlib.colors import ListedColormap

    return ListedColormap(colormap(name) / 255).with_extremes(bad="#909090")


def _label(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name
