#include "dsp/overlap_save.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/sizes.hpp"
#include "dsp/catalog.hpp"
#include "fft/pass_plan.hpp"

namespace twiddle::detail {
namespace {

void add_filter(pipeline::List& list, const OverlapSave& filter, bool has_real_output) {
    const std::size_t size = list.size();
    const std::size_t kept = size / filter.decimation;
    const Taps response = frequency_response(filter.taps, size);
    if (has_real_output && kept == size) {
        list.then(stages::Rfft{});
        list.multiply(std::span{response}.first(list.length())).inverse_real_fft(size);
        return;
    }
    list.then(stages::Fft{}).multiply(response);
    // To keep every so many samples is to add up so many blocks of their bins.
    if (kept != size) {
        list.fold(kept);
    }
    if (has_real_output) {
        list.then(stages::Crop{0, static_cast<int>(kept / 2 + 1)}).inverse_real_fft(kept);
    } else {
        list.then(stages::Ifft{});
    }
}

/// T is the type of an output.
template <class T>
class OverlapSaveStep final : public RateStep {
public:
    OverlapSaveStep(const OverlapSave& filter, pipeline::Framing framing,
                    const pipeline::Target& target, const pipeline::SampleStream& input)
        : RateStep({framing,
                    static_cast<std::int64_t>(framing.overlap()) -
                        static_cast<std::int64_t>(filter.first),
                    input.format.sample_bytes(), sizeof(T)}),
          each_(framing.hop / filter.decimation),
          runner_(make_list(filter, input), target, dsp_catalog) {}

    [[nodiscard]] std::uint64_t outputs_of(std::uint64_t frames) const override {
        return frames * each_;
    }

    void run(const pipeline::StoredPiece& piece, std::uint64_t first, std::uint64_t last,
             std::byte* output) override {
        runner_.get<stages::Samples>().piece = piece;
        runner_.get<stages::Store<T>>().piece = {reinterpret_cast<T*>(output),
                                                 static_cast<std::int64_t>(first),
                                                 static_cast<std::int64_t>(last)};
        runner_.run({first / each_, divide_up(last, each_) - first / each_});
    }

private:
    [[nodiscard]] pipeline::List make_list(const OverlapSave& filter,
                                           const pipeline::SampleStream& input) const {
        pipeline::List list{geometry.framing, input};
        const bool only_scales = filter.taps.size() == 1 && filter.decimation == 1;
        if (!only_scales) {
            add_filter(list, filter, std::is_same_v<T, float>);
        } else if (filter.has_real_taps) {
            list.multiply(std::vector(list.size(), filter.taps[0].real()));
        } else {
            list.multiply(std::vector(list.size(), filter.taps[0]));
        }
        const std::size_t dropped = list.length() - each_;
        if (filter.turn) {
            list.then(stages::Mix{each_, *filter.turn, 0, 0 - dropped * *filter.turn});
        }
        list.into(stages::Store<T>{each_, static_cast<int>(dropped), static_cast<int>(each_)});
        return list;
    }

    std::size_t each_;  // outputs from each frame
    pipeline::Runner runner_;
};

}  // namespace

pipeline::Framing overlap_save_framing(std::size_t taps, std::size_t decimation) {
    // With this every block starts on a cache line.
    const std::size_t overlap = round_up(taps - 1, std::lcm(decimation, 16));
    const auto size_from = [=](std::size_t least) {
        return decimation * std::bit_ceil(divide_up(least, decimation));
    };
    std::size_t size = size_from(std::max({4 * overlap, smallest_fused_filter, 16 * decimation}));
    // One fused kernel beats the staged executor even where half of each frame is overlap.
    if (size > largest_fused_filter && size_from(2 * overlap) <= largest_fused_filter) {
        size = decimation * std::bit_floor(largest_fused_filter / decimation);
    }
    return {size, size - overlap};
}

bool OverlapSave::folds(std::size_t decimation) {
    constexpr std::size_t most = 256;
    return decimation <= most && has_small_factors(static_cast<int>(decimation));
}

std::unique_ptr<RateStep> OverlapSave::make_step(const pipeline::Target& target,
                                                 const Format& format,
                                                 const Corrections& corrections) const {
    const pipeline::Framing framing = fft_size != 0
                                          ? pipeline::Framing{fft_size, fft_size + 1 - taps.size()}
                                          : overlap_save_framing(taps.size(), decimation);
    const pipeline::SampleStream input{format, corrections, 1, true};
    if (has_real_output(format)) {
        return std::make_unique<OverlapSaveStep<float>>(*this, framing, target, input);
    }
    return std::make_unique<OverlapSaveStep<stages::Value>>(*this, framing, target, input);
}

}  // namespace twiddle::detail
