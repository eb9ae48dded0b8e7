#include "spectrum/engine.hpp"

#include <algorithm>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"

namespace twiddle::detail {
namespace {

pipeline::List make_list(const SpectrumSetup& setup, SpectrumEngine::Channels channels,
                         const PackedTotals& totals) {
    using stages::Keep;
    const SpectrumOptions& options = setup.options;
    const bool has_tracks = channels.taken > 1;
    pipeline::List list{
        setup.framing,
        {options.format, options.corrections, has_tracks ? 1 : channels.interleaved}};
    if (has_tracks) {
        list.use_tracks(1);
    }
    if (options.detrend) {
        list.then(stages::Detrend{});
    }
    list.multiply(setup.window);
    if (options.taps > 1) {
        list.fold(setup.size);
    }
    options.format.is_complex ? list.then(stages::Fft{}) : list.then(stages::Rfft{});
    list.then(stages::SkipNonFinite{totals.skipped_frames}).then(stages::Power{});
    if (!options.format.is_complex) {
        list.then(stages::HalveEnds{static_cast<int>(setup.size)});
    }
    const Keep traces = options.traces == TraceSet::all ? Keep::traces : Keep::max;
    list.into(stages::Reduce{.keep = setup.products.any() ? Keep::times : traces,
                             .bins = static_cast<int>(setup.bins),
                             .max = totals.max,
                             .sum = totals.sum,
                             .min = totals.min,
                             .has_tracks = has_tracks});
    if (const auto& persistence = setup.products.persistence) {
        list.into(stages::Histogram{.levels = static_cast<int>(persistence->levels),
                                    .has_tracks = has_tracks});
    }
    if (setup.gives_frames) {
        list.into(FramePowers::Sink{setup.bins, 0, static_cast<int>(setup.bins)});
    }
    return list;
}

}  // namespace

SpectrumEngine::SpectrumEngine(const SpectrumSetup& setup, const pipeline::Target& target,
                               Channels channels)
    : setup_(setup),
      target_(target),
      channels_(channels.taken),
      rows_(target, channels_, setup.sample_bytes),
      totals_(target.backend.allocate(PackedTotals::bytes(setup.bins, channels_))),
      pipeline_(make_list(setup, channels, packed(0)), target, spectrum_catalog) {
    if (setup.gives_frames) {
        powers_.emplace(setup, target, channels_);
    }
    reset();
    target.queue.wait();  // so that an owner who fails to finish its set-up can drop the engine
}

void SpectrumEngine::accumulate(const pipeline::StoredPiece& piece, pipeline::Frames frames,
                                const ProductStore* store, const FramePowers::Take& take) {
    if (store != nullptr) {
        auto& reduce = pipeline_.get<stages::Reduce>();
        reduce.peaks = store->peaks();
        reduce.groups = store->waterfall();
        if (setup_.products.persistence) {
            pipeline_.get<stages::Histogram>() = store->persistence();
        }
    }
    std::uint64_t most = channels_ == 1 ? frames.count : frames_to_split();
    most = powers_ ? std::min(most, powers_->batch()) : most;
    for (std::uint64_t first = frames.first; first < frames.end();) {
        const std::uint64_t left = frames.end() - first;
        const pipeline::Frames batch{first, divide_up(left, divide_up(left, most))};
        if (powers_) {
            powers_->prepare(pipeline_.get<FramePowers::Sink>(), batch);
        }
        run(piece, batch);
        frames_ += batch.count;
        if (powers_) {
            powers_->deliver(batch, take);
        }
        first = batch.end();
    }
}

void SpectrumEngine::run(const pipeline::StoredPiece& piece, pipeline::Frames frames) {
    pipeline::StoredPiece& samples = pipeline_.get<stages::Samples>().piece;
    samples = piece;
    if (channels_ > 1) {
        const auto begin = static_cast<std::int64_t>(frames.first * setup_.hop);
        const auto skipped = static_cast<std::size_t>(begin - piece.begin);
        samples =
            rows_.split({piece.data + skipped * channels_ * setup_.sample_bytes, begin,
                         begin + static_cast<std::int64_t>(setup_.framing.span_of(frames.count))});
    }
    pipeline_.run(frames, channels_);
}

std::size_t SpectrumEngine::frames_to_split() const {
    // Each channel's totals are updated once for each batch, which a few frames would not repay.
    // The CPU takes no more than that, or than stays in its cache.
    constexpr std::size_t enough_frames = 16;
    const auto frames_in = [&](std::size_t bytes) {
        return setup_.framing.frames_in(bytes / (channels_ * setup_.sample_bytes));
    };
    const std::size_t most = std::max<std::size_t>(frames_in(256 * mebibyte), 1);
    return target_.backend.is_gpu()
               ? most
               : std::min(most, std::max(frames_in(2 * mebibyte), enough_frames));
}

void SpectrumEngine::add_to(std::span<Totals> totals) {
    flush();
    Memory host;
    if (target_.backend.is_gpu()) {
        host = allocate_host(PackedTotals::bytes(setup_.bins, channels_));
        pack_totals(host.get());
        target_.queue.wait();
    }
    for (std::size_t channel = 0; channel < channels_; ++channel) {
        totals[channel].merge({host ? host.get() : totals_.get(), setup_.bins, channels_, channel},
                              frames_);
    }
}

Memory SpectrumEngine::fetch(std::size_t channel) {
    flush();
    Memory host = target_.backend.allocate_pinned(PackedTotals::bytes(setup_.bins));
    const PackedTotals from = packed(channel);
    const PackedTotals to{host.get(), setup_.bins};
    if (channels_ == 1) {
        pack_totals(host.get());
    } else {
        target_.queue.copy(to.sum, from.sum, setup_.bins * sizeof(double));
        target_.queue.copy(to.max, from.max, setup_.bins * sizeof(float));
        target_.queue.copy(to.min, from.min, setup_.bins * sizeof(float));
        target_.queue.copy(to.skipped_frames, from.skipped_frames, sizeof(stages::Count));
    }
    target_.queue.wait();
    return host;
}

std::uint64_t SpectrumEngine::pack_totals(std::byte* packed) {
    flush();
    target_.queue.copy(packed, totals_.get(), PackedTotals::bytes(setup_.bins, channels_));
    return frames_;
}

void SpectrumEngine::reset() {
    constexpr unsigned char all_ones = 0xFF;
    const std::size_t min_bytes = channels_ * setup_.bins * sizeof(float);
    flush();
    target_.queue.fill(totals_.get(), 0, PackedTotals::bytes(setup_.bins, channels_) - min_bytes);
    target_.queue.fill(packed(0).min, all_ones, min_bytes);
    frames_ = 0;
}

}  // namespace twiddle::detail
