#!/usr/bin/env bash
# Runs the formatters and linters on all the code. `./dev lint` installs them and calls this.
# Usage: tools/lint.sh BUILD_FOLDER [--fix]
set -euo pipefail

build=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."
sources() { find include src cli python bench tests examples -type f -regextype egrep -regex ".*\.($1)"; }

if [ "${2:-}" = --fix ]; then
    sources 'cpp|hpp|inl|cu|cuh' | xargs clang-format -i
    ruff format --quiet --no-cache
    ruff check --quiet --no-cache --fix
    exit
fi
sources 'cpp|hpp|inl|cu|cuh' | xargs clang-format --dry-run -Werror
ruff format --no-cache --check
ruff check --no-cache
mypy
shellcheck dev .ci/run tools/*.sh tests/*.sh tests/released/*.sh

tidy() { xargs -r -P "$(nproc)" -I{} clang-tidy --quiet {} "$@"; }

# A file that this build leaves out has no compile command, and would borrow a wrong one.
compiled() { sed -n 's/.*"file": "\(.*\.'"$1"'\)".*/\1/p' "$build/compile_commands.json" |
    grep -v "^$PWD/build/" | sort -u; }
# The others of a folder are read with its first, as they are compiled.
compiled cpp | tidy -p "$build" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error \
    --extra-arg=-DHWY_COMPILE_ONLY_STATIC --extra-arg=-fdelayed-template-parsing
compiled cpp | grep -q no_cuda || echo src/no_cuda.cpp | tidy -- -std=c++20 -Iinclude -Isrc

# Clang does not take nvcc's options, so it reads CUDA files with its own.
# Its headers lag the toolkit's, and ask for one that CUDA 13 no longer has. CUDA's unsigned
# thread indices meet ints on every line, so narrowing is not checked there.
nvcc=$(sed -n 's/.*"command": "\([^ ]*nvcc\) .*/\1/p' "$build/compile_commands.json" | sed -n 1p)
if [ -n "$nvcc" ]; then
    toolkit=$(dirname "$(dirname "$(realpath "$nvcc")")")
    mkdir -p "$build/lint"
    touch "$build/lint/texture_fetch_functions.h"
    compiled cu | tidy --checks=-bugprone-narrowing-conversions -- -x cuda --cuda-host-only \
        --cuda-gpu-arch=sm_90 --cuda-path="$toolkit" -Wno-unknown-cuda-version -std=c++20 \
        -Iinclude -Isrc -Itests -Ibench -isystem "$toolkit/include/cccl" -idirafter "$build/lint"
fi
echo "Lint is clean."
