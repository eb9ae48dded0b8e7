"""Where pip puts the NVRTC and the cuFFT that come with CuPy or PyTorch."""

import contextlib
import sys
from pathlib import Path

from . import _core

FOLDERS = ("cu13/lib", "cuda_nvrtc/lib", "cufft/lib")  # within the package `nvidia`


def add_folders() -> None:
    """Tells the core of those that exist. It loads nothing until a plan needs it."""
    for entry in sys.path:
        # An entry may be unreadable, or no path at all, and an import then passes over it too.
        with contextlib.suppress(OSError, TypeError):
            package = Path(entry, "nvidia")
            for folder in FOLDERS if package.is_dir() else ():
                if (package / folder).is_dir():
                    _core.add_cuda_library_folder(package.absolute() / folder)
