#pragma once

#include <filesystem>

namespace twiddle {

/// Adds a folder in which to look for NVRTC and cuFFT, after LD_LIBRARY_PATH and the toolkit that
/// Twiddle was built with. A library that has been found already stays in use. Any thread may call
/// it, and in a build without CUDA it has no effect.
void add_cuda_library_folder(const std::filesystem::path& folder);

/// Whether cuFFT is found, and TWIDDLE_CUFFT is not "off". Without it a card still runs spectra,
/// pipelines and most 1-D transforms of floats, but not images, power spectra or doubles.
bool has_cufft();

}  // namespace twiddle
