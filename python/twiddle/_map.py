"""A rendered image with its extent and its units, and the colours to draw it in."""

import dataclasses
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, to_host
from ._plot import pyplot


def colormap(name: str) -> Array:
    """Returns the RGB colours of a colour map, from low to high, as uint8 of shape `[n, 3]`.

    The names are "heat", "viridis", "inferno" and "blue-red". Any other is an `ArgumentError`.
    """
    return (np.array(_core.colors_of(name))[:, None] >> [16, 8, 0] & 255).astype(np.uint8)


@dataclasses.dataclass(frozen=True)
class Map:
    """A rendered image with its extent and its units, as `Renderer.map` returns it.

    `plot` draws it. NumPy's functions accept a `Map` in place of its pixels.
    """

    pixels: Array
    """The image in `unit`, as float64 of shape `[y, x]`. Row 0 is at the bottom."""
    extent: tuple[float, float, float, float]
    """The left, right, bottom and top edges in `length_unit`, as `imshow` takes them."""
    axes: tuple[str, str]
    """The names of the horizontal and the vertical axis.

    An axis that shows a coordinate is "x", "y" or "z". In a turned view the axes are "u" and "v",
    and show the distance from the centre.
    """
    quantity: str
    """What the pixels show, such as "Column density"."""
    unit: str | None
    """The unit of the pixels, such as "Msun/pc^2", or None for the particles' own unit."""
    length_unit: str | None
    """The unit of `extent`, such as "kpc", or None for the particles' own unit."""
    epoch: str | None
    """The snapshot's epoch, such as "z = 2.6" or "t = 1.25 Myr", or None if it states none."""
    kind: str
    """"density", "velocity", or "mean" for any other weighted mean. It sets the plot's style."""
    assumption: str | None = None
    """What was assumed to derive a temperature, or None for any other map."""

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
        """Draws the map with labels and a colour bar, and returns the Matplotlib figure.

        Args:
            axes: The Matplotlib axes to draw in. By default it makes a new figure.
            colormap: A name that `twiddle.colormap` takes. The default is "heat", or "blue-red" for
                a velocity.
            vmin, vmax: The ends of the colour scale, which is logarithmic if both are positive.
            **options: Keywords for `imshow`, such as `norm` or Matplotlib's own `cmap`.

        Raises:
            ImportError: If Matplotlib is not installed.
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
