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
        is_velocity: Whether the pixels are velocities, which have a sign.
    """

    pixels: Array
    extent: tuple[float, float, float, float]
    axes: tuple[str, str]
    quantity: str
    unit: str | None
    length_unit: str | None
    epoch: str | None
    is_velocity: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(to_host(self.pixels, "float64"), dtype, copy=copy)

    def plot(self, axes: Any = None, *, colormap: str | None = None, **options: Any) -> Any:
        """Draws it with labels and a colour bar, and returns the Matplotlib figure.

        Args:
            axes: Those to draw in. By default it makes a figure.
            colormap: One of Twiddle's. By default it is heat, or blue-red for a velocity.
            **options: Passed to `imshow`, such as `norm`, `vmin` or Matplotlib's own `cmap`.
        """
        plt = pyplot()
        axes = axes or plt.subplots(layout="constrained")[1]
        pixels = np.asarray(self)
        highest = np.nan_to_num(abs(pixels)).max()
        colors = _colors(colormap or ("blue-red" if self.is_velocity else "heat"))
        style: dict[str, Any] = {"origin": "lower", "extent": self.extent, "cmap": colors}
        # A column density has ripples of about 1e-5 of its peak, some of them negative.
        if highest > 0 and "norm" not in options:
            is_positive = not self.is_velocity and np.nanmin(pixels) > -1e-3 * highest
            lowest = max(np.nanmin(pixels), 1e-5 * highest) if is_positive else -highest
            style |= {"norm": "log" if is_positive else "linear", "vmin": lowest, "vmax": highest}
            pixels = np.maximum(pixels, options.get("vmin", lowest))
        picture = axes.imshow(pixels, **style | options)
        horizontal, vertical = (_label(name, self.length_unit) for name in self.axes)
        axes.set(xlabel=horizontal, ylabel=vertical, title=self.epoch or "")
        axes.figure.colorbar(picture, ax=axes).set_label(
            _label(self.quantity, self.unit), parse_math=False
        )
        return axes.figure


def _colors(name: str) -> Any:
    from matplotlib.colors import ListedColormap

    return ListedColormap(colormap(name) / 255).with_extremes(bad="#909090")


def _label(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name
