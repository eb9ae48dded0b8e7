#!/usr/bin/env bash
# Builds the API reference from the public headers and Python's docstrings. `./dev reference`
# installs the tools and calls this. Usage: tools/reference.sh BUILD_FOLDER
set -euo pipefail

build=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."
rm -rf "$build/reference"
mkdir -p "$build/reference"
OUTPUT=$build/reference doxygen tools/Doxyfile
PYTHONPATH=$build/python pdoc --no-show-source -o "$build/reference/python" twiddle
echo "The reference is in $build/reference/cpp/index.html and $build/reference/python/index.html."
