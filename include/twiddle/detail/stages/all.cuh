// The fused kernels with all of the layer's stages, for a list that is compiled at run time.
#pragma once

#include "twiddle/detail/stages/accumulate.hpp"
#include "twiddle/detail/stages/bands.hpp"
#include "twiddle/detail/stages/detrend.hpp"
#include "twiddle/detail/stages/formula.hpp"
#include "twiddle/detail/stages/histogram.hpp"
#include "twiddle/detail/stages/list_kernel.cuh"
#include "twiddle/detail/stages/long_kernel.cuh"
#include "twiddle/detail/stages/maps.hpp"
#include "twiddle/detail/stages/peak.hpp"
#include "twiddle/detail/stages/reduce.hpp"
#include "twiddle/detail/stages/reshapes.hpp"
#include "twiddle/detail/stages/samples.hpp"
#include "twiddle/detail/stages/skip_non_finite.hpp"
#include "twiddle/detail/stages/store.hpp"
#include "twiddle/detail/stages/transforms.hpp"
