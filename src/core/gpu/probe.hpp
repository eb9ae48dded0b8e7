#pragma once

namespace twiddle::gpu {

/// The architecture, such as 90, that the kernels for the current card were compiled for.
/// Zero if this build has none that the card can run.
int kernel_architecture();

}  // namespace twiddle::gpu
