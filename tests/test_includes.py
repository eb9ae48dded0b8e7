"""Includes point one way, from the command and Python down to the core."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# What each layer may include, besides its own files.
BELOW = {
    "core": set(),
    "fft": {"core"},
    "pipeline": {"fft", "core"},
    "io": {"pipeline", "fft", "core"},
    "products": {"pipeline", "fft", "core"},
    "jobs": {"io", "products", "pipeline", "fft", "core"},
}

# The layer of each folder of src and each public header, by the start of its path. The first
# match counts, and a path with no match belongs to a product.
STARTS = {
    "twiddle/detail/channel_ends.": "products",
    "core/ math/": "core",
    "twiddle/checksum. twiddle/device. twiddle/error. twiddle/format. twiddle/shape.": "core",
    "twiddle/cuda_libraries. twiddle/sample_format.": "core",
    "twiddle/share. twiddle/units. twiddle/view. twiddle/window. twiddle/strided_view.": "core",
    "pipeline/ twiddle/block_fft. twiddle/detail/stages/": "pipeline",
    "fft/ twiddle/fft. twiddle/detail/block_ twiddle/detail/mixed_": "fft",
    "twiddle/detail/two_phase.": "fft",
    "twiddle/detail/": "core",
    "io/ twiddle/npy. twiddle/output_file. twiddle/recording. twiddle/recording_writer.": "io",
    "jobs/ twiddle/analysis. twiddle/file_fft. twiddle/ofdm_file. twiddle/snapshot.": "jobs",
    "twiddle/extraction. twiddle/trigger. twiddle/twiddle. twiddle/viewport.": "jobs",
    "twiddle/wifi_recording.": "jobs",
}
# The readers of snapshots take and fill the plain structs that these declare.
EXCEPTIONS = {("io", "twiddle/particles.hpp"), ("io", "twiddle/snapshot.hpp")}

FOLDERS = [ROOT / "include/twiddle", *sorted(path for path in ROOT.glob("src/*") if path.is_dir())]


def layer_of(name):
    found = (layer for starts, layer in STARTS.items() if name.startswith(tuple(starts.split())))
    return next(found, "products")


def includes(folder):
    """Each source file under the folder, with each of the project's headers that it includes."""
    pairs = [
        (path, header)
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".cpp", ".hpp", ".inl", ".cu", ".cuh")
        for header in re.findall(r'^\s*#\s*include "(.+)"', path.read_text(), re.MULTILINE)
    ]
    assert pairs
    return pairs


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_layer_includes_only_those_below_it(folder):
    wrong = []
    for path, header in includes(folder):
        name = path.relative_to(folder.parent).as_posix()
        layer = layer_of(name)
        if layer_of(header) not in {layer, *BELOW[layer]} and (layer, header) not in EXCEPTIONS:
            wrong.append(f"{name} ({layer}) includes {header} ({layer_of(header)})")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("name", ["cli", "python/bindings"])
def test_the_command_and_python_include_only_public_headers(name):
    private = [
        f"{path.name} includes {header}"
        for path, header in includes(ROOT / name)
        if not (ROOT / name / header).exists()
        and ((ROOT / "src" / header).exists() or header.startswith(("twiddle/detail/", "../")))
    ]
    assert private == []
