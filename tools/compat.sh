#!/usr/bin/env bash
# Builds Twiddle with one set of compilers and libraries, and runs a short test of that build.
# `./dev compat` installs the tools and calls this. Everything goes into build/compat.
# Usage: tools/compat.sh SET PACKAGE...    (the Debian packages that a build needs)
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
name=$1
packages=("${@:2}" libgtest-dev libgmock-dev)
system=$root/build/compat/$name # the compilers and libraries
build=$system-build
inside=()                       # runs the build's tools
launcher=()                     # runs its programs
options=(-DTWIDDLE_CUDA=OFF)
extra_tests=:
mkdir -p "$root/build/compat"

# make_chroot SUITE COMPONENTS DEBOOTSTRAP_SCRIPT VENDOR
make_chroot() {
    local keys=$root/build/compat/keys # Debian 12 has no package of Ubuntu's keys, and Debian 13 has.
    [ -d "$keys" ] || mmdebstrap --quiet --variant=extract --include=ubuntu-archive-keyring,debian-archive-keyring trixie "$keys"
    [ -d "$system/usr" ] || debootstrap --keyring="$keys/usr/share/keyrings/$4-archive-keyring.gpg" \
        --variant=minbase --components="$2" "$1" "$system" "" "$3" >/dev/null
    mkdir -p "$system$root"
    # shellcheck disable=SC2016 # The inner shell expands them.
    inside=(unshare --mount bash -ec 'for path in /dev /proc "$1"; do mount --rbind "$path" "$0$path"; done
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "${@:2}"' "$system" "$root")
    "${inside[@]}" apt-get install -y -qq --no-install-recommends -oDpkg::Options::=--force-unsafe-io "${packages[@]}" >/dev/null
    "${inside[@]}" "$root/tools/highway.sh" >/dev/null
    local libraries=$system/usr/lib/x86_64-linux-gnu
    launcher=(env "GCONV_PATH=$libraries/gconv" "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries")
}

# make_environment FOLDER PACKAGE...
make_environment() {
    [ -d "$1/conda-meta" ] || micromamba create -y -p "$1" -c conda-forge "${@:2}" >&2
}

# use_cuda VERSION ARCHITECTURES VERSION_OF_LIBRARIES
# With no architectures it builds for every card.
# The libraries are loaded at run time, so only their headers are needed, and may be a little newer.
use_cuda() {
    local toolkit=$root/build/compat/cuda-$1 headers=targets/x86_64-linux/include
    make_environment "$toolkit" "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl
    make_environment "$toolkit-libraries" "cuda-version=$3" cuda-nvrtc-dev cuda-nvtx-dev libcufft-dev
    cp -ru "$toolkit-libraries/$headers"/{cufft*,nvrtc.h,nvtx3} "$toolkit/$headers"
    options=(-DTWIDDLE_CUDA=ON "-DCMAKE_CUDA_COMPILER=$toolkit/bin/nvcc" ${2:+"-DCMAKE_CUDA_ARCHITECTURES=$2"})
}

# use_conda MORE_PACKAGES...
# conda-forge has no Random123, which is only headers, so Debian's are used.
use_conda() {
    make_environment "$system" gxx_linux-64=15 cmake ninja pkg-config libhwy nanoflann hdf5 libarchive \
        libsndfile zlib nlohmann_json soapysdr cli11 fmt cairo expat freetype glib xorg-xorgproto \
        cfitsio cpp-httplib libpcap gtest gmock "$@"
    cp -r /usr/include/Random123 "$system/include"
    inside=(micromamba run -p "$system")
    options+=("-DCMAKE_PREFIX_PATH=$system")
}

use_arm() {
    local triple=aarch64-linux-gnu wanted=() package link
    for package in "${packages[@]}"; do
        [[ $package != *-dev ]] || wanted+=("$package")
    done
    if [ ! -d "$system/usr" ]; then
        mmdebstrap --quiet --variant=extract --arch=arm64 --include="${wanted[*]} libc6-dev" bookworm "$system"
        # Absolute links would lead to this machine's own libraries.
        find "$system" -lname '/*' | while read -r link; do ln -sfrn "$system$(readlink "$link")" "$link"; done
        ln -s hdf5-serial.pc "$system/usr/lib/$triple/pkgconfig/hdf5.pc"
    fi
    inside=(env "PKG_CONFIG_SYSROOT_DIR=$system"
        "PKG_CONFIG_LIBDIR=$system/usr/lib/$triple/pkgconfig:$system/usr/share/pkgconfig")
    options+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 "-DCMAKE_SYSROOT=$system"
        "-DCMAKE_CXX_COMPILER=$triple-g++" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER)
    launcher=(qemu-aarch64 -cpu cortex-a72 -L "$system")
    extra_tests=test_without_aes
}

# A Raspberry Pi 4 has no AES instructions. Every core of QEMU has, so they are hidden instead.
test_without_aes() {
    aarch64-linux-gnu-g++ -shared -fPIC -o "$build/no_aes.so" "$root/tests/compile/no_aes.cpp"
    "${launcher[@]}" -E "LD_PRELOAD=$build/no_aes.so" "$build/bin/twiddle" devices | grep NEON
    "${launcher[@]}" -E "LD_PRELOAD=$build/no_aes.so" "$build/bin/twiddle" check
    if aarch64-linux-gnu-objdump -d "$build/bin/twiddle" | grep -wE 'aes[de]|aesi?mc|pmull2?'; then
        return 1
    fi
}

case $name in
ubuntu-22.04) make_chroot jammy main,universe gutsy ubuntu; use_cuda 12.0 75 12.4 ;;
ubuntu-24.04) make_chroot noble main,universe gutsy ubuntu ;;
debian-13) make_chroot trixie main sid debian ;;
conda-gcc) use_cuda 13.2 '' 13.2; use_conda libmatio ;;
conda-clang) use_conda clangxx 'hdf5>=2'; options+=(-DCMAKE_CXX_COMPILER=clang++) ;;
clang-16) options+=(-DCMAKE_CXX_COMPILER=clang++-16) ;;
arm64) use_arm ;;
*)
    echo "compat: the sets are ubuntu-22.04, ubuntu-24.04, debian-13, conda-gcc, conda-clang, clang-16 and arm64" >&2
    exit 2
    ;;
esac

"${inside[@]}" cmake -S "$root" -B "$build" -GNinja -DTWIDDLE_TESTS=ON -DTWIDDLE_MPI=OFF \
    -DCMAKE_CXX_FLAGS_RELEASE=-O1 "${options[@]}"
"${inside[@]}" cmake --build "$build" -j "$(nproc)" --target twiddle_cli twiddle-tests -- -k 0

printf '#!/bin/bash\nexec %s"$@"\n' "$(printf '%q ' "${launcher[@]}" "$build/bin/twiddle")" >"$build/twiddle"
chmod +x "$build/twiddle"
cd "$root"
"${launcher[@]}" "$build/bin/twiddle-tests" --gtest_brief=1 --gtest_filter='-*.Slow*:*gpu:OnGpu.*' &
library_tests=$!
TWIDDLE=$build/twiddle "$root/build/venv/bin/pytest" -m 'not slow' \
    tests/cli/test_{containers,messages,pictures,power,server,snapshots,text}.py
wait "$library_tests"
"$extra_tests"
echo "compat: $name passed"
