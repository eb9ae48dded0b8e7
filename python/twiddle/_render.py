"""Column densities, slices and weighted maps of particles."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, take, to_host
from ._choices import check_keywords, choose, choose_device, integer
from ._map import Map
from ._messages import warn_of
from ._particles import Particles, check_particles, sides_of

Length: TypeAlias = float | str

_VIEW = ("size", "center", "width", "axis", "rotate", "depth", "periodic", "beam")
_VIEW_OF_MOTION = ("face_on", "edge_on", "rest_frame")


def _number(length: Any) -> float:
    if hasattr(length, "unit"):
        raise TypeError(f"give a length that has a unit as text, such as '{length}'")
    return float(length)


def _vectors(name: str, array: Array) -> Array:
    vectors = to_host(array, "float64")
    if vectors.ndim != 2 or vectors.shape[1] != 3:
        raise _core.ArgumentError(f"{name} must be n x 3, not {vectors.shape}")
    return vectors


class Renderer:
    """Draws column densities, slices and weighted maps of particles.

    It copies the particles to the device once, and can then draw any number of views. `map` gives
    an image with its extent and units, and `image` gives a plain array. Only one thread may use the
    object at a time.

    Args:
        particles: The particles. Results are arrays of the same library as their positions.
        method: With "hybrid", a pixel is the mean over its area, which is best for pictures. With
            "fourier" or the far slower "direct", a pixel is a sample of the inverse of `spectrum`,
            which rings around particles that are smaller than a few pixels.
        tolerance: The relative L2 error allowed in the spectrum, from 1e-5 to 1e-2.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the positions
            lie.

    Raises:
        ArgumentError: If an array has the wrong shape, or a name is unknown.
    """

    def __init__(
        self,
        particles: Particles,
        *,
        method: str = "hybrid",
        tolerance: float = 1e-4,
        device: str | None = None,
    ) -> None:
        check_particles(particles)
        chosen = choose("method", method, _core.RenderMethod.__members__)
        self._library, _ = take(particles.positions)
        positions = _vectors("positions", particles.positions)
        self._units = particles.units or _core.Units()
        self._weight_name = particles.weight or "value"
        self._assumption = particles.assumption
        self._box = sides_of(particles.box)
        self._box_origin = np.broadcast_to(particles.box_origin, 3)

        def column(name: str, numbers: Array) -> Array:
            numbers = to_host(numbers, "float64")
            if numbers.shape not in ((), (1,), (len(positions),)):
                raise _core.ArgumentError(
                    f"{name} must be one number, or one for each of the {len(positions)} "
                    f"particles, not an array of shape {numbers.shape}"
                )
            return np.ascontiguousarray(np.broadcast_to(numbers, len(positions)))

        radii = (
            _core.neighbor_radii(positions, 32, self._box)
            if particles.radii is None
            else column("radii", particles.radii)
        )
        values = np.empty(0) if particles.values is None else column("values", particles.values)
        velocities = particles.velocities
        velocities = np.empty(0) if velocities is None else _vectors("velocities", velocities)
        masses = column("masses", particles.masses)
        self._particles = _core.Particles(positions, masses, radii, values, velocities)
        self._core = _core.Renderer(
            choose_device(device, self._library),
            self._particles,
            particles.kernel,
            chosen,
            tolerance,
        )

    def _length(self, length: Length) -> float:
        return self._units.length_of(length) if isinstance(length, str) else _number(length)

    def _center(
        self, center: Sequence[Length] | str | None, box: list[float] | None
    ) -> list[float]:
        if center is None:
            middle = self._particles.suggest_center(box)
            return list(self._box_origin + middle) if box else middle
        if isinstance(center, str):
            particles = self._particles
            finders = {"densest": particles.densest_point, "mass": particles.center_of_mass}
            return choose("center", center, finders)(box)
        if len(center) != 3:
            raise _core.ArgumentError(f"center must have 3 coordinates, not {len(center)}")
        bare = [part for part in center if not isinstance(part, str)]
        # On the command line, the unit of 1,2,3kpc serves all three. Zero is zero in any unit.
        if len(bare) < 3 and any(map(_number, bare)):
            raise _core.ArgumentError(
                f"center={center!r} has a unit on only some of its coordinates; give all three "
                "a unit, as in ('1 kpc', '2 kpc', '3 kpc'), or give three plain numbers"
            )
        return [self._length(part) for part in center]

    def _camera(
        self,
        plane: Length | None = None,
        /,
        *,
        size: int | tuple[int, int] = 1024,
        center: Sequence[Length] | str | None = None,
        width: Length | None = None,
        axis: str = "z",
        face_on: bool = False,
        edge_on: bool = False,
        rotate: Sequence[float] = (0, 0, 0),
        depth: Length | None = None,
        periodic: bool = False,
        beam: Length = 0,
        rest_frame: bool = False,
        **unknown: Any,
    ) -> _core.Camera:
        check_keywords(unknown, _VIEW + _VIEW_OF_MOTION)
        if np.shape(size) not in ((), (1,), (2,)):
            raise _core.ArgumentError(f"size is one number or (columns, rows), not {size!r}")
        if np.shape(rotate) != (3,):
            raise _core.ArgumentError(f"rotate is three angles in degrees, not {rotate!r}")
        sides = np.broadcast_to(size, 2).tolist()
        columns, rows = (max(integer("size", side), 0) for side in sides)
        choose("axis", axis, dict.fromkeys("xyz"))
        if (axis != "z") + face_on + edge_on > 1:
            raise _core.ArgumentError("give only one of axis, face_on and edge_on")
        if periodic and self._box is None:
            raise _core.ArgumentError("a periodic view needs particles that have a box")
        box = self._box if periodic else None
        slab = None if depth is None else self._length(depth)
        rotation = _core.Rotation.along(axis)
        camera = _core.Camera(self._center(center, box), 1, columns, rows, rotation, slab, box, 0)

        def fit_width() -> None:
            camera.validate()
            fitted = self._particles.suggest_width(camera) if width is None else width
            camera.width = self._length(fitted)

        if face_on or edge_on:
            fit_width()
            _, spin = self._particles.motion_in_view(camera)
            rotation = _core.Rotation.face_on(spin) if face_on else _core.Rotation.edge_on(spin)
        camera.rotation = rotation.turned(list(rotate))
        fit_width()
        camera.beam = self._length(beam)
        camera.validate()
        if rest_frame:
            camera.velocity, _ = self._particles.motion_in_view(camera)
        if plane is not None and plane != "center":
            camera.center = camera.center_on_plane(self._length(plane), face_on or edge_on)
        return camera

    def _column_density(self, camera: _core.Camera) -> Array:
        pixels = self._library.empty((camera.rows, camera.columns), "float64")
        self._core.image(camera, *self._library.lend(pixels))
        return pixels

    def map(
        self,
        *,
        weight: str | None = None,
        slice: Length | None = None,
        units: str = "file",
        **view: Any,
    ) -> Map:
        """Returns a view as a `Map`, which carries its extent and its units and can plot itself.

        Args:
            weight: None gives the density. "values" gives the mass-weighted mean of the particles'
                values. "vlos" gives the mass-weighted mean of their velocity away from the viewer.
            slice: Samples a plane instead of projecting. If the line of sight is x, y or z, it is
                the plane's coordinate. Otherwise it is the plane's distance from the centre toward
                the viewer. "center" is always the plane through the centre.
            units: "file" for the particles' own units, "physical", or a unit of length such as "pc"
                or "cMpc/h".
            **view: The keywords of `image`.

        Raises:
            ArgumentError: If the particles lack the values, the velocities or the units that the
                map needs, or the view is not valid.
        """
        kind = choose("weight", weight, {None: None, **_core.Weight.__members__})
        if view.get("rest_frame") and weight != "vlos":
            raise _core.ArgumentError("rest_frame is only for weight='vlos'")
        if isinstance(slice, bool):
            raise _core.ArgumentError(f"slice is a plane's position, 'center' or None, not {slice}")
        camera = self._camera(slice, **view)
        shown = _core.DisplayUnits(self._units, units, camera.width)
        if kind is not None:
            unit = shown.velocity() if weight == "vlos" else shown.values()
            quantity = f"Mass-weighted {'vlos' if weight == 'vlos' else self._weight_name}"
            pixels = self._library.adopt(self._core.weighted_mean(camera, kind, slice is not None))
        elif slice is not None:
            unit, quantity = shown.density(), "Density"
            pixels = self._library.adopt(self._core.slice(camera))
        else:
            unit, quantity = shown.column_density(), "Column density"
            pixels = self._column_density(camera)
        with self._library.current():
            pixels *= unit.scale
        if units != "file" and not unit.name:
            warn_of(["the unit of the values is not known, so they are as stored"])
        is_velocity = weight == "vlos" or self._units.values_are_velocities
        across, left, right = camera.axis(False, shown.length.scale)
        up, bottom, top = camera.axis(True, shown.length.scale)
        return Map(
            pixels,
            (left, right, bottom, top),
            (across, up),
            quantity,
            unit.name or None,
            shown.length.name or None,
            shown.epoch() or None,
            "density" if weight is None else "velocity" if is_velocity else "mean",
            self._assumption if weight == "values" else None,
        )

    def image(self, **view: Any) -> Array:
        """Returns the column density in the particles' own units, as float64 of shape `[y, x]`.

        Row 0 is at the bottom. A length is either a number in the particles' own unit, or text with
        a unit, such as "30 kpc". The view is set by these keywords, which are all optional:

        Args:
            size: The number of pixels on a side (1024), or `(columns, rows)`.
            center: Three lengths, "densest" for the peak of the density, or "mass" for the centre
                of mass. If one coordinate has a unit, then all that are not zero need a unit.
            width: The width of the view. By default `center` and `width` frame the particles, which
                is slow, or in a periodic view the box.
            axis: The line of sight: "x", "y" or "z" (the default).
            face_on: Looks down the angular momentum of the particles in view.
            edge_on: Looks across that angular momentum, which then points up.
            rotate: Three angles in degrees, by which the particles are then turned about the
                horizontal axis, the vertical axis and the line of sight, in that order.
            depth: Keeps only the particles in a slab of this thickness.
            periodic: Wraps the particles around their box.
            beam: Blurs the image with a Gaussian of this full width at half maximum.
            rest_frame: For `map(weight="vlos")`, subtracts the mean velocity of the particles in
                view.

        Raises:
            ArgumentError: If the view is not valid, or needs a box, velocities or units that the
                particles lack.
        """
        return self._column_density(self._camera(**view))

    def weighted_mean(self, **view: Any) -> Array:
        """Returns the mass-weighted mean of the particles' values, as float64 of shape `[y, x]`.

        It takes the keywords of `image`. A pixel with no mass is NaN.

        Raises:
            ArgumentError: If the particles have no values, or the view is not valid.
        """
        camera = self._camera(**view)
        return self._library.adopt(self._core.weighted_mean(camera, _core.Weight.values, False))

    def spectrum(self, **view: Any) -> Array:
        """Returns the 2-D Fourier transform of the projected particles, about the view's centre.

        It takes the keywords of `image`. The sum is over all the particles in the slab, whether
        they are in view or not. The result is complex128 in the layout of `numpy.fft.rfft2`, of
        shape `[rows, columns // 2 + 1]`, and is in the particles' unit of mass.
        """
        camera = self._camera(**view)
        bins = self._library.empty((camera.rows, camera.columns // 2 + 1), "complex128")
        self._core.spectrum(camera, *self._library.lend(bins))
        return bins
