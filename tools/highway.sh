#!/usr/bin/env bash
# Ubuntu 22.04's Highway is too old. This builds that of Ubuntu 24.04 into build/highway, where CMake
# looks for it. The source comes from the system's own mirror, and apt checks its signature.
set -euo pipefail

prefix=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/build/highway
if pkg-config --atleast-version=1.0 libhwy || [ -f "$prefix/lib/pkgconfig/libhwy.pc" ]; then
    exit
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial source
# shellcheck disable=SC2016 # apt expands it.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Ubuntu' | sed -n 1p)
echo "deb-src $mirror noble universe" >sources.list
apt=(apt-get -qq "-oDir::Etc::SourceList=$work/sources.list" -oDir::Etc::SourceParts=-
    "-oDir::State::Lists=$work/lists" "-oDir::Cache=$work" "-oAPT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" source --download-only highway
tar -xf highway_*.orig.tar.* -C source --strip-components=1
cmake -S source -B out -GNinja -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$prefix" \
    -DCMAKE_INSTALL_LIBDIR=lib -DHWY_ENABLE_CONTRIB=OFF -DHWY_ENABLE_EXAMPLES=OFF -DHWY_ENABLE_TESTS=OFF
cmake --build out --target install
# Twiddle uses only headers of the optional part, whose library takes minutes to build.
cp -r source/hwy/contrib "$prefix/include/hwy"
