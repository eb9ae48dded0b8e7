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
    add(Usual{}, ReduceTo<Keep::traces>{});
    if constexpr (IsComplex) {
        // What a picture needs. Each such kernel is slow to compile, so only the default size has one.
        constexpr int size = 1024;
        pipeline::add_fused<size, size, Usual, Multiply<float>, Fft, SkipNonFinite, Power,
                            ReduceInRuns<Keep::times>>(catalog);
    }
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
