#pragma once

#include "pipeline/gpu/catalog.cuh"
#include "spectrum/gpu/kernels.hpp"

namespace twiddle::detail {

template <class... Stages>
void add_spectra(pipeline::Catalog& catalog) {
    pipeline::add_fused<64, 16384, Stages...>(catalog);
}

template <class Stored, bool IsComplex>
void add_plain_spectra(pipeline::Catalog& catalog) {
    using namespace stages;
    using Plain = PlainSamples<Stored, IsComplex>;
    using Usual = std::conditional_t<std::is_integral_v<Stored>, Reordered<Plain>, Plain>;
    const auto add = [&]<class Source, Keep Kept>(Source /*source*/, ReduceTo<Kept> /*sink*/) {
        if constexpr (IsComplex) {
            add_spectra<Source, Multiply<float>, Fft, SkipNonFinite, Power, ReduceTo<Kept>>(
                catalog);
        } else {
            add_spectra<Source, Multiply<float>, Rfft, SkipNonFinite, Power, HalveEnds,
                        ReduceTo<Kept>>(catalog);
        }
    };
    add(Plain{}, ReduceTo<Keep::max>{});
    if constexpr (IsComplex) {
        // Kernels are slow to compile, so only the default size has these. The first is 4% faster
        // than one that reorders, and the second, for a picture, 25% faster than the general one.
        pipeline::add_fused<1024, 1024, Plain, Multiply<float>, Fft, SkipNonFinite, Power,
                            ReduceTo<Keep::traces>>(catalog);
        pipeline::add_fused<1024, 1024, Usual, Multiply<float>, Fft, SkipNonFinite, Power,
                            ReduceInRuns<Keep::times>>(catalog);
    }
    add(Usual{}, ReduceTo<Keep::traces>{});
}

template <stages::Keep Kept>
void add_general_spectra(pipeline::Catalog& catalog) {
    using namespace stages;
    const auto add = [&]<class... Sinks>(Sinks... /*sinks*/) {
        add_spectra<Samples, Optional<Detrend>, Multiply<float>, Fft, SkipNonFinite, Power,
                    Optional<HalveEnds>, Sinks...>(catalog);
    };
    if constexpr (Kept == Keep::times) {
        add(ReduceInRuns<Kept>{}, Optional<Histogram>{});
    } else {
        add(ReduceTo<Kept>{});
    }
}

}  // namespace twiddle::detail
