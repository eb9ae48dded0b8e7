#include "spectrum/gpu/fused.cuh"

namespace twiddle::gpu {

template std::optional<FusedKernel> find_fused_kernel<std::int16_t, true>(std::size_t, bool);

}  // namespace twiddle::gpu
