#pragma once

/// @file
/// Finding the CUDA libraries that Twiddle loads at run time: NVRTC and cuFFT.

#include <filesystem>

namespace twiddle {

/// Adds a folder to search for NVRTC and cuFFT. It is searched after `LD_LIBRARY_PATH` and the
/// toolkit that Twiddle was built with. A library that has already been found stays in use. Any
/// thread may call this function. It has no effect in a build without CUDA.
void add_cuda_library_folder(const std::filesystem::path& folder);

/// Returns true if cuFFT is found and the environment variable `TWIDDLE_CUFFT` is not "off".
/// Without cuFFT a GPU still runs spectra, pipelines and most 1-D transforms of floats, but not
/// images, matter power spectra or transforms of doubles.
bool has_cufft();

}  // namespace twiddle
