// The optional peers that are compiled apart from the cases, with flags or libraries of their own.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>

struct CUstream_st;

namespace twiddle::bench {

/// Forward and out of place, on one thread. The input is real, or else pairs of parts.
void ducc0_forward(const float* in, std::complex<float>* out, std::size_t rows, std::size_t length,
                   bool is_real);

/// Plans forward complex transforms, and leaves in `run` the call that queues them. That is empty
/// if VkFFT cannot plan them.
extern "C" __attribute__((visibility("default"))) void plan_vkfft(void* in, void* out,
                                                                  std::size_t rows,
                                                                  std::size_t length,
                                                                  CUstream_st* stream,
                                                                  std::function<void()>& run);

}  // namespace twiddle::bench
