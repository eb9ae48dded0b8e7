#include "core/gpu/dispatch.hpp"
#include "fft/gpu/kernels.hpp"
#include "fft/gpu/row_kernel.cuh"
#include "fft/gpu/row_stages.cuh"

namespace twiddle::gpu {

std::optional<Kernel> find_row_kernel(Mode mode, std::size_t size) {
    return for_power_of_two<64, 16384>(size, [=](auto constant) {
        using Layout = detail::RowLayout<decltype(constant)::value>;
        return mode == Mode::complex ? describe_row_kernel<RowStages<Layout, Mode::complex>>()
               : mode == Mode::real_forward
                   ? describe_row_kernel<RowStages<Layout, Mode::real_forward>>()
                   : describe_row_kernel<RowStages<Layout, Mode::real_inverse>>();
    });
}

std::optional<Kernel> find_bluestein_kernel(std::size_t padded_size) {
    if (padded_size == 9216) {
        return describe_row_kernel<BluesteinStages<MixedRowLayout<9216, 384, 24, 16, 24>>>();
    }
    if (padded_size == 12288) {
        return describe_row_kernel<BluesteinStages<MixedRowLayout<12288, 384, 32, 12, 32>>>();
    }
    return for_power_of_two<128, 16384>(padded_size, [](auto constant) {
        return describe_row_kernel<BluesteinStages<detail::RowLayout<decltype(constant)::value>>>();
    });
}

}  // namespace twiddle::gpu
