#include "pipeline/cpu/kernels.hpp"

#include <type_traits>

#include "twiddle/detail/stages/accumulate.hpp"
#include "twiddle/detail/stages/detrend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "fft/cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

namespace stages = detail::stages;
using stages::Keep;
using stages::Reduction;
using Wide = WideTag<float>;

const std::complex<float>* as_pairs(const float* numbers) {
    return reinterpret_cast<const std::complex<float>*>(numbers);
}

/// What is known of the samples is written into the copy of the stage, so the loop vectorises.
template <class Stored, bool IsComplex, bool IsPacked>
void decode(const stages::Samples& shared_stage, const std::byte* first, float* HWY_RESTRICT out,
            std::size_t count) {
    constexpr std::size_t parts = IsComplex ? 2 : 1;
    stages::Samples stage = shared_stage;
    stage.format.is_complex = IsComplex;
    stage.format.big_endian = !IsPacked && stage.format.big_endian;
    const std::size_t stride = IsPacked ? parts * sizeof(Stored) : stage.stride;
    for (std::size_t index = 0; index < count; ++index) {
        const stages::Value value = stage.decode<Stored>(first + index * stride);
        out[parts * index] = value.re;
        if constexpr (IsComplex) {
            out[parts * index + 1] = value.im;
        }
    }
}

pipeline::Decoder find_decoder(const stages::Samples& stage) {
    return detail::visit_component(stage.format.component, [&]<class Stored>(Stored /*zero*/) {
        if (stage.is_packed()) {
            return stage.format.is_complex ? decode<Stored, true, true>
                                           : decode<Stored, false, true>;
        }
        return stage.format.is_complex ? decode<Stored, true, false> : decode<Stored, false, false>;
    });
}

void reorder(const std::byte* in, std::size_t flips, std::byte* out, std::size_t bytes) {
    std::size_t index = 0;
#if HWY_TARGET != HWY_SCALAR
    constexpr hn::ScalableTag<std::uint8_t> d;
    const auto places = hn::Xor(hn::And(hn::Iota(d, 0), hn::Set(d, 15)),
                                hn::Set(d, static_cast<std::uint8_t>(flips)));
    for (; index + hn::Lanes(d) <= bytes; index += hn::Lanes(d)) {
        const auto stored = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(in + index));
        hn::StoreU(hn::TableLookupBytes(stored, places), d,
                   reinterpret_cast<std::uint8_t*>(out + index));
    }
#endif
    for (; index < bytes; ++index) {
        out[index] = in[index ^ flips];
    }
}

void multiply(const float* in, const float* table, float* out, std::size_t count,
              std::size_t parts) {
    if (parts == 1) {
        for_each_vector<Wide>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
            hn::StoreU(hn::LoadU(d, in + index) * hn::LoadU(d, table + index), d, out + index);
        });
        return;
    }
    for_each_vector<Wide>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
        const auto value = load_pairs(d, as_pairs(in) + index) * hn::LoadU(d, table + index);
        hn::StoreInterleaved2(value.re, value.im, d, out + 2 * index);
    });
}

void multiply_complex(const float* in, const std::complex<float>* table, float* out,
                      std::size_t count) {
    for_each_vector<Wide>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
        const auto value = load_pairs(d, as_pairs(in) + index) * load_pairs(d, table + index);
        hn::StoreInterleaved2(value.re, value.im, d, out + 2 * index);
    });
}

/// Blocks of a power of two fall in the same sets of the cache, so it reads whole lines of each.
void filter(const float* in, const float* weights, float* out, std::size_t count,
            std::size_t taps) {
    constexpr Wide wide;
    constexpr std::size_t lanes = lanes_of<Wide>;
    constexpr std::size_t vectors = 8;
    const std::size_t whole = count / (vectors * lanes) * (vectors * lanes);
    for (std::size_t first = 0; first < whole; first += vectors * lanes) {
        hn::Vec<Wide> sums[vectors];
        std::fill_n(sums, vectors, hn::Zero(wide));
        for (std::size_t place = first; place < taps * count; place += count) {
            TWIDDLE_UNROLL
            for (std::size_t vector = 0; vector < vectors; ++vector) {
                sums[vector] =
                    hn::MulAdd(hn::LoadU(wide, in + place + vector * lanes),
                               hn::LoadU(wide, weights + place + vector * lanes), sums[vector]);
            }
        }
        TWIDDLE_UNROLL
        for (std::size_t vector = 0; vector < vectors; ++vector) {
            hn::StoreU(sums[vector], wide, out + first + vector * lanes);
        }
    }
    for_each_vector<Wide>(whole, count, [=](auto d, std::size_t index) HWY_ATTR {
        auto sum = hn::Zero(d);
        for (std::size_t place = index; place < taps * count; place += count) {
            sum = hn::MulAdd(hn::LoadU(d, in + place), hn::LoadU(d, weights + place), sum);
        }
        hn::StoreU(sum, d, out + index);
    });
}

/// The oscillator is a short table times a number for each block, and both are made in double.
void mix(const float* in, std::complex<double> first, std::complex<double> step, float* out,
         std::size_t count) {
    constexpr std::size_t block = 32;
    std::array<std::complex<float>, block> within;
    std::complex<double> across = 1;
    for (std::complex<float>& entry : within) {
        entry = std::complex<float>{across};
        across *= step;
    }
    for (std::size_t start = 0; start < count; start += block, first *= across) {
        for_each_vector<Wide>(
            0, std::min(block, count - start), [&](auto d, std::size_t index) HWY_ATTR {
                const auto value =
                    load_pairs(d, as_pairs(in) + start + index) *
                    (load_pairs(d, within.data() + index) * spread(d, std::complex<float>{first}));
                hn::StoreInterleaved2(value.re, value.im, d, out + 2 * (start + index));
            });
    }
}

void cross(float* first, const float* second, std::size_t count) {
    for_each_vector<Wide>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
        auto value = load_pairs(d, as_pairs(first) + index);
        value.im = negate(value.im);
        value = value * load_pairs(d, as_pairs(second) + index);
        hn::StoreInterleaved2(value.re, value.im, d, first + 2 * index);
    });
}

void make_complex(const float* in, float* out, std::size_t count) {
    for (std::size_t index = count; index-- > 0;) {
        reinterpret_cast<std::complex<float>*>(out)[index] = in[index];
    }
}

/// The compiler vectorises this one, whose sums lie side by side. They are doubles, so that a large
/// offset costs the mean no digits.
void detrend(float* HWY_RESTRICT numbers, std::size_t count, std::size_t width) {
    constexpr std::size_t lanes = 32;
    const std::size_t whole = count * width / lanes * lanes;
    const auto for_each = [&](const auto& body) {
        for (std::size_t first = 0; first < whole; first += lanes) {
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                body(first + lane, lane);
            }
        }
        for (std::size_t index = whole; index < count * width; ++index) {
            body(index, index - whole);
        }
    };
    double sums[lanes] = {};
    for_each([&](std::size_t index, std::size_t lane) { sums[lane] += numbers[index]; });
    for (std::size_t lane = lanes - 1; lane >= width; --lane) {
        sums[lane - width] += sums[lane];
    }
    float means[lanes];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        means[lane] =
            stages::Detrend::mean<double>({sums[lane & (width - 1)], 0}, static_cast<int>(count))
                .re;
    }
    for_each([&](std::size_t index, std::size_t lane) { numbers[index] -= means[lane]; });
}

void power(const float* in, float* out, std::size_t count) {
    for_each_vector<Wide>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
        hn::StoreU(squared_magnitude(load_pairs(d, as_pairs(in) + index)), d, out + index);
    });
}

void untangle_as_power(const std::complex<float>* pairs, const std::complex<float>* twiddles,
                       float* out, std::size_t half) {
    const std::complex<float> sums = pairs[0];
    out[0] = (sums.real() + sums.imag()) * (sums.real() + sums.imag());
    out[half] = (sums.real() - sums.imag()) * (sums.real() - sums.imag());
    for_each_untangled<Wide>(
        {pairs, {0.5F, 0.5F}}, twiddles, half,
        [=](auto d, std::size_t bin, const auto& low, std::size_t mirror, const auto& high)
            HWY_ATTR {
                hn::StoreU(squared_magnitude(low), d, out + bin);
                hn::StoreU(hn::Reverse(d, squared_magnitude(high)), d, out + mirror);
            });
}

template <Keep Kept>
void reduce_into(const float* HWY_RESTRICT values, float* HWY_RESTRICT max, float* HWY_RESTRICT sum,
                 float* HWY_RESTRICT min, float* HWY_RESTRICT max_step, float step,
                 std::size_t count) {
    // The times have a loop of their own. If they shared the max's comparison, GCC would branch on
    // it and use masked stores, which are many times slower on AMD's processors.
    if constexpr (Kept == Keep::times) {
        for (std::size_t bin = 0; bin < count; ++bin) {
            const bool rises = stages::BinRun{max[bin]}.add<Keep::max>(values[bin]);
            max_step[bin] = detail::maximum(rises ? step : 0, max_step[bin]);
        }
    }
    for (std::size_t bin = 0; bin < count; ++bin) {
        stages::BinRun run{max[bin]};
        if constexpr (Kept != Keep::max) {
            run = {max[bin], sum[bin], min[bin]};
        }
        run.add<Kept>(values[bin]);
        max[bin] = run.max;
        if constexpr (Kept != Keep::max) {
            sum[bin] = run.sum;
            min[bin] = run.min;
        }
    }
}

template <Keep Kept>
void reduce(const float* values, const pipeline::RunningTotals& totals, float step,
            std::size_t count) {
    reduce_into<Kept>(values, totals.max, totals.sum, totals.min, totals.max_step, step, count);
}

void publish_traces(const stages::Reduce& shared_stage,
                    const pipeline::RunningTotals& shared_totals) {
    stages::Reduce stage = shared_stage;
    const pipeline::RunningTotals totals = shared_totals;
    if (stage.keep == Keep::max) {
        for (int bin = 0; bin < stage.bins; ++bin) {
            stage.publish_traces(bin, {totals.max[bin]});
        }
        return;
    }
    stage.keep = Keep::traces;
    for (int bin = 0; bin < stage.bins; ++bin) {
        stage.publish_traces(bin, {totals.max[bin], totals.sum[bin], totals.min[bin]});
    }
}

void find_levels(const stages::Histogram& shared_stage, const float* HWY_RESTRICT values,
                 std::int32_t* HWY_RESTRICT places) {
    const stages::Histogram stage = shared_stage;
    for (int bin = 0; bin < stage.bins; ++bin) {
        places[bin] = stage.level_of(values[bin]) * stage.bins + bin;
    }
}

template <Reduction How>
void combine_frames(const float* HWY_RESTRICT values, float* HWY_RESTRICT totals,
                    std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        totals[index] = stages::combine<How>(totals[index], values[index]);
    }
}

std::size_t find_peak(const float* values, std::size_t count) {
    std::uint32_t highest = 0;
    for (std::size_t index = 0; index < count; ++index) {
        highest = std::max(highest, stages::order_key(values[index]));
    }
    auto first = static_cast<std::uint32_t>(count);
    for (std::uint32_t index = 0; index < static_cast<std::uint32_t>(count); ++index) {
        first = std::min(first, index | (stages::order_key(values[index]) == highest ? 0 : ~0U));
    }
    return first;
}

/// The sum of `count` vectors, each times a number. Four sums hide each other's latency.
TWIDDLE_INLINE hn::Vec<Wide> weighted_sum(const float* numbers, const float* vectors, int count) {
    constexpr Wide d;
    constexpr int lanes = lanes_of<Wide>;
    const auto add = [&](int place, hn::Vec<Wide> sum) HWY_ATTR {
        return hn::MulAdd(hn::Set(d, numbers[place]), hn::LoadU(d, vectors + place * lanes), sum);
    };
    auto first_sum = hn::Zero(d);
    auto second_sum = first_sum;
    auto third_sum = first_sum;
    auto fourth_sum = first_sum;
    int place = 0;
    for (; place + 4 <= count; place += 4) {
        first_sum = add(place, first_sum);
        second_sum = add(place + 1, second_sum);
        third_sum = add(place + 2, third_sum);
        fourth_sum = add(place + 3, fourth_sum);
    }
    for (; place < count; ++place) {
        first_sum = add(place, first_sum);
    }
    return (first_sum + second_sum) + (third_sum + fourth_sum);
}

/// The lanes are frames, and a weight is spread over them, or else they are bands, and a value is.
/// So no load is a gather.
template <bool IsBundled>
void bands(const stages::Bands<float>& shared_stage, const float* in, float* out) {
    const stages::Bands<float> stage = shared_stage;
    constexpr int lanes = lanes_of<Wide>;
    constexpr int run = stages::Bands<float>::float_sum_terms;
    for (int first = 0; first < stage.size; first += IsBundled ? 1 : lanes, out += lanes) {
        const stages::BandSpan span = stage.spans[first];
        const float* const weights = stage.weights + span.first_weight;
        const float* const numbers = IsBundled ? weights : in + span.start;
        const float* const vectors = IsBundled ? in + span.start * lanes : weights;
        if (span.count <= run) {
            hn::StoreU(weighted_sum(numbers, vectors, span.count), Wide{}, out);
            continue;
        }
        double totals[lanes] = {};
        for (int place = 0; place < span.count; place += run) {
            hn::StoreU(weighted_sum(numbers + place, vectors + place * lanes,
                                    std::min(run, span.count - place)),
                       Wide{}, out);
            for (int lane = 0; lane < lanes; ++lane) {
                totals[lane] += out[lane];
            }
        }
        std::ranges::transform(totals, out, [](double total) { return static_cast<float>(total); });
    }
}

struct OnBundles {
    static constexpr Wide d{};
    static constexpr std::size_t lanes = lanes_of<Wide>;

    static void multiply(const float* in, const float* table, float* out, std::size_t count,
                         std::size_t parts) {
        for (std::size_t index = 0; index < count; ++index) {
            const hn::Vec<Wide> entry = hn::Set(d, table[index]);
            if (parts == 1) {
                hn::Store(hn::Load(d, in + index * lanes) * entry, d, out + index * lanes);
            } else {
                store_split(d, load_split(d, in, index) * entry, out, index);
            }
        }
    }

    static void multiply_complex(const float* in, const std::complex<float>* table, float* out,
                                 std::size_t count) {
        for (std::size_t index = 0; index < count; ++index) {
            store_split(d, load_split(d, in, index) * spread(d, table[index]), out, index);
        }
    }

    static void make_complex(const float* in, float* out, std::size_t count) {
        for (std::size_t index = count; index-- > 0;) {
            store_split(d, {hn::Load(d, in + index * lanes), hn::Zero(d)}, out, index);
        }
    }

    static void power(const float* in, float* out, std::size_t count) {
        for (std::size_t index = 0; index < count; ++index) {
            hn::StoreU(squared_magnitude(load_split(d, in, index)), d, out + index * lanes);
        }
    }
};

const pipeline::FrameKernels* choose_frame_kernels() {
    static constexpr pipeline::FrameKernels table{
        {1, multiply, multiply_complex, make_complex, power, lanes_of<Wide>, bands<false>},
        {lanes_of<Wide>, OnBundles::multiply, OnBundles::multiply_complex, OnBundles::make_complex,
         OnBundles::power, 1, bands<true>},
        find_decoder,
        reorder,
        filter,
        mix,
        cross,
        detrend,
        untangle_as_power,
        {reduce<Keep::max>, reduce<Keep::traces>, reduce<Keep::times>},
        publish_traces,
        find_levels,
        {combine_frames<Reduction::max>, combine_frames<Reduction::min>,
         combine_frames<Reduction::sum>},
        find_peak};
    return &table;
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(choose_frame_kernels);

}  // namespace twiddle::cpu

namespace twiddle::pipeline {

using namespace cpu;

const FrameKernels& frame_kernels() {
    return *HWY_DYNAMIC_DISPATCH(choose_frame_kernels)();
}

}  // namespace twiddle::pipeline
#endif
