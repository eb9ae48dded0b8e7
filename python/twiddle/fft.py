"""Replacements for the functions of `numpy.fft`, on the CPU or a GPU.

```python
bins = twiddle.fft.rfft(samples, device="auto")

with scipy.fft.set_backend(twiddle.fft):  # SciPy's own functions then use Twiddle.
    smooth = scipy.signal.fftconvolve(samples, taps)
```

Arrays may come from NumPy, CuPy or PyTorch, and results are arrays of the same library. Floats of
up to 32 bits are transformed in single precision, and all other types in double precision.
`fftfreq`, `rfftfreq`, `fftshift` and `ifftshift` are NumPy's own.

## Arguments

Each transform takes NumPy's arguments, and also `device`.

- `n`, or `s` for several axes, is the length of the transform. The input is cropped or padded with
  zeros to fit.
- `axis`, or `axes`, says what to transform. Each index of the other axes is a separate transform.
- `norm` is "backward" (the default) to divide the inverse by n, "forward" to divide the forward
  transform by n, or "ortho" to divide both by the square root of n.
- `out` is an array of the result's shape, into which the result is copied.
- `device` is "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

## Errors

A length under 1, an unknown `norm` or an `out` of the wrong shape raises `twiddle.ArgumentError`,
which is a `ValueError`. An axis that does not exist raises `IndexError`. Complex input to `rfft`,
`rfft2`, `rfftn` or `ihfft` raises `TypeError`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.fft import fftfreq, fftshift, ifftshift, rfftfreq

from ._arrays import Array, take
from ._choices import choose
from ._transform import Kind, deliver, transform

__docformat__ = "google"
__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

_FORWARD = Kind(is_real=False, inverse=False)
_INVERSE = Kind(is_real=False, inverse=True)
_REAL_FORWARD = Kind(is_real=True, inverse=False)
_REAL_INVERSE = Kind(is_real=True, inverse=True)


def _one(n: int | None) -> list[int | None]:
    # Only in a shape does -1 stand for the whole axis.
    return [n if n is None else max(n, 0)]


def fft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the discrete Fourier transform along one axis, as `numpy.fft.fft` does.

    The result is complex, and has `n` bins along `axis`. The arguments and the errors are described
    in `twiddle.fft`.
    """
    return transform(a, _one(n), [axis], _FORWARD, norm, out, device)


def fft2(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the discrete Fourier transform over two axes, as `numpy.fft.fft2` does.

    The result is complex, and has the lengths `s` along `axes`. The arguments and the errors are
    described in `twiddle.fft`.
    """
    return transform(a, s, axes, _FORWARD, norm, out, device)


def fftn(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the discrete Fourier transform over several axes, as `numpy.fft.fftn` does.

    By default it transforms all the axes. The result is complex, and has the lengths `s` along
    `axes`. The arguments and the errors are described in `twiddle.fft`.
    """
    return transform(a, s, axes, _FORWARD, norm, out, device)


def ifft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `fft` along one axis, as `numpy.fft.ifft` does.

    The result is complex, and has `n` values along `axis`. The arguments and the errors are
    described in `twiddle.fft`.
    """
    return transform(a, _one(n), [axis], _INVERSE, norm, out, device)


def ifft2(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `fft2` over two axes, as `numpy.fft.ifft2` does.

    The result is complex, and has the lengths `s` along `axes`. The arguments and the errors are
    described in `twiddle.fft`.
    """
    return transform(a, s, axes, _INVERSE, norm, out, device)


def ifftn(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `fftn` over several axes, as `numpy.fft.ifftn` does.

    By default it transforms all the axes. The result is complex, and has the lengths `s` along
    `axes`. The arguments and the errors are described in `twiddle.fft`.
    """
    return transform(a, s, axes, _INVERSE, norm, out, device)


def rfft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the transform of real input along one axis, as `numpy.fft.rfft` does.

    The result is complex, and has the `n // 2 + 1` bins of non-negative frequency along `axis`. The
    arguments and the errors are described in `twiddle.fft`.
    """
    return transform(a, _one(n), [axis], _REAL_FORWARD, norm, out, device)


def rfft2(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the transform of real input over two axes, as `numpy.fft.rfft2` does.

    The result is complex. Along the last of `axes` it has only the `s[-1] // 2 + 1` bins of
    non-negative frequency. The arguments and the errors are described in `twiddle.fft`.
    """
    return transform(a, s, axes, _REAL_FORWARD, norm, out, device)


def rfftn(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the transform of real input over several axes, as `numpy.fft.rfftn` does.

    By default it transforms all the axes. The result is complex. Along the last of `axes` it has
    only the `s[-1] // 2 + 1` bins of non-negative frequency. The arguments and the errors are
    described in `twiddle.fft`.
    """
    return transform(a, s, axes, _REAL_FORWARD, norm, out, device)


def irfft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `rfft` along one axis, as `numpy.fft.irfft` does.

    The result is real, and has `n` values along `axis`. For m bins the default `n` is
    `2 * (m - 1)`, so give `n` to recover an odd length. The arguments and the errors are described
    in `twiddle.fft`.
    """
    return transform(a, _one(n), [axis], _REAL_INVERSE, norm, out, device)


def irfft2(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `rfft2` over two axes, as `numpy.fft.irfft2` does.

    The result is real, and has the lengths `s` along `axes`. By default the last length is even, so
    give `s` to recover an odd length. The arguments and the errors are described in `twiddle.fft`.
    """
    return transform(a, s, axes, _REAL_INVERSE, norm, out, device)


def irfftn(
    a: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `rfftn` over several axes, as `numpy.fft.irfftn` does.

    By default it transforms all the axes. The result is real, and has the lengths `s` along `axes`.
    By default the last length is even, so give `s` to recover an odd length. The arguments and the
    errors are described in `twiddle.fft`.
    """
    return transform(a, s, axes, _REAL_INVERSE, norm, out, device)


def _opposite(norm: str | None) -> str:
    """The norm under which the other direction is scaled as this one should be."""
    pairs = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}
    return choose("norm", norm, pairs)


def hfft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the transform of a Hermitian signal from its first half, as `numpy.fft.hfft` does.

    The result is real, and has `n` values along `axis`. For m inputs the default `n` is
    `2 * (m - 1)`. The arguments and the errors are described in `twiddle.fft`.
    """
    library, a = take(a)
    if library.dtype(a).kind == "c":
        with library.current():
            a = a.conj()
    return irfft(a, n, axis, _opposite(norm), out, device=device)


def ihfft(
    a: Array,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array = None,
    *,
    device: str | None = None,
) -> Array:
    """Computes the inverse of `hfft` along one axis, as `numpy.fft.ihfft` does.

    The input is real. The result is complex, and has `n // 2 + 1` values along `axis`. The
    arguments and the errors are described in `twiddle.fft`.
    """
    library, bins = take(rfft(a, n, axis, _opposite(norm), device=device))
    with library.current():
        bins.imag[...] *= -1
    return deliver(library, bins, out)


# SciPy's protocol for back ends. Its arguments differ a little from NumPy's.

__ua_domain__ = "numpy.scipy.fft"

_KINDS = {"fft": _FORWARD, "ifft": _INVERSE, "rfft": _REAL_FORWARD, "irfft": _REAL_INVERSE}


def __ua_function__(method: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:  # noqa: N807
    name = method.__name__
    kind = _KINDS.get(name.rstrip("2n"))
    is_single = name in _KINDS
    order = (
        "x",
        *(("n", "axis") if is_single else ("s", "axes")),
        "norm",
        "overwrite_x",
        "workers",
    )
    given = dict(zip(order, args, strict=False)) | kwargs
    if kind is None or given.get("plan") is not None:
        return NotImplemented
    library, array = take(given["x"])
    if library.dtype(array).char in "gG":
        return NotImplemented
    if is_single:
        sizes, axes = _one(given.get("n")), [given.get("axis", -1)]
    else:
        sizes, axes = (
            _listed(each)
            for each in (
                given.get("s"),
                given.get("axes", (-2, -1) if name.endswith("2") else None),
            )
        )
    return transform(array, sizes, axes, kind, given.get("norm"), workers=given.get("workers"))


def _listed(numbers: Any) -> Any:
    return numbers if numbers is None or hasattr(numbers, "__len__") else [numbers]
