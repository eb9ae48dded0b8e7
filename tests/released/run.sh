#!/usr/bin/env bash
# Runs the released commit's own examples, command tests and Python tests against a build.
# `./dev test` calls this. Usage: tests/released/run.sh BUILD_FOLDER PYTEST
set -euo pipefail

release=cece0b0
build=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
folder=$build/released
if ! git -C "$here" cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "The released tests are skipped, since this copy's history lacks $release."
    exit
fi
mkdir -p "$folder/source"
git -C "$here/../.." archive "$release" | tar -x -C "$folder/source"

nvcc=$(sed -n 's/.*"command": "\([^ ]*nvcc\) .*/\1/p' "$build/compile_commands.json" | sed -n 1p)
cmake --install "$build" --component Unspecified --prefix "$folder/installed" >/dev/null
cmake -GNinja -S "$here" -B "$folder/examples" --log-level=WARNING "-DRELEASED=$folder/source" \
    "-DCMAKE_PREFIX_PATH=$folder/installed" \
    ${nvcc:+-DTWIDDLE_HAS_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc" -DCMAKE_CUDA_ARCHITECTURES=75}
cmake --build "$folder/examples"
ctest --test-dir "$folder/examples" --output-on-failure --no-tests=error

mapfile -t outdated < <(sed -n 's/^tests/--deselect=&/p' "$here/outdated.txt")
cd "$folder/source"
TWIDDLE=$build/bin/twiddle PYTHONPATH=$build/python "$2" tests/cli tests/python "${outdated[@]}"
