#include "spectrum/gpu/fused.cuh"

namespace twiddle::gpu {

template std::optional<FusedKernel> find_fused_kernel<float, false>(std::size_t, bool);

}  // namespace twiddle::gpu
