#include "jobs/spectrum/lane.hpp"

namespace twiddle::detail {

Lane::Lane(const SpectrumSetup& setup, const RecordingInfo& info, Backend& backend,
           const LanePlan& plan, ThreadPool* pool)
    : setup_(setup),
      channels_(info.channels),
      cpu_pool_(backend.is_gpu() ? nullptr : pool),
      queue_(backend.make_queue(setup.options.stream)),
      staging_(backend, *queue_, plan.chunk_samples * info.stride()),
      closer_(*queue_) {
    if (plan.splits_channels) {
        rows_.emplace(info, plan.chunk_samples);
    }
    while (engines_.size() < plan.engines) {
        engines_.push_back(std::make_unique<SpectrumEngine>(
            setup, pipeline::Target{backend, *queue_, plan.engines == 1 ? pool : nullptr},
            rows_ ? 1 : channels_));
    }
}

void Lane::run(ChunkReader& reader, Stores stores, std::vector<Totals>& totals) {
    const bool takes_turns = engines_.size() < channels_;
    while (true) {
        const auto [first_sample, count, in_place] = reader.read(staging_.slot(), cpu_pool_);
        if (count == 0) {
            return;
        }
        const pipeline::Frames frames{first_sample / setup_.hop, count};
        const std::uint64_t samples = setup_.framing.span_of(count);
        const auto begin = static_cast<std::int64_t>(frames.first * setup_.hop);
        const std::byte* const data =
            in_place != nullptr ? in_place
                                : staging_.send(samples * channels_ * setup_.sample_bytes);
        if (rows_) {
            rows_->fill(data, samples, cpu_pool_);
        }
        const auto take = [&](std::size_t channel, SpectrumEngine& engine) {
            engine.accumulate({rows_ ? rows_->row(channel) : data + channel * setup_.sample_bytes,
                               begin, begin + static_cast<std::int64_t>(samples)},
                              frames, stores.empty() ? nullptr : stores[channel].get());
            if (takes_turns) {
                engine.add_to(totals[channel]);
                engine.reset();
            }
        };
        for_ranges(cpu_pool_, engines_.size(), 1, [&](std::size_t first, std::size_t last) {
            for (std::size_t engine = first; engine < last; ++engine) {
                for (std::size_t channel = engine; channel < channels_;
                     channel += engines_.size()) {
                    take(channel, *engines_[engine]);
                }
            }
        });
        has_frames_ = !takes_turns;
    }
}

void Lane::hand_over(std::vector<Totals>& totals) {
    for (std::size_t channel = 0; has_frames_ && channel < engines_.size(); ++channel) {
        engines_[channel]->add_to(totals[channel]);
        engines_[channel]->reset();
    }
    has_frames_ = false;
}

}  // namespace twiddle::detail
