#include "jobs/spectrum/lane.hpp"

namespace twiddle::detail {

Lane::Lane(const SpectrumSetup& setup, const RecordingInfo& info, Backend& backend,
           const LanePlan& plan, ThreadPool* pool)
    : setup_(setup),
      channels_(info.channels),
      width_(plan.width),
      pool_(pool),
      queue_(backend.make_queue(setup.options.stream)),
      staging_(backend, *queue_, plan.chunk_samples * info.stride()),
      closer_(*queue_) {
    if (plan.splits_channels) {
        rows_.emplace(pipeline::Target{backend, *queue_, pool}, channels_, setup.sample_bytes);
    }
    while (engines_.size() < plan.engines) {
        engines_.push_back(std::make_unique<SpectrumEngine>(
            setup, pipeline::Target{backend, *queue_, plan.engines == 1 ? pool : nullptr},
            SpectrumEngine::Channels{rows_ ? 1 : channels_, width_}));
    }
}

void Lane::run(ChunkReader& reader, Stores stores, std::vector<Totals>& totals) {
    const bool takes_turns = engines_.size() * width_ < channels_;
    while (true) {
        const auto [first_sample, count, in_place] = reader.read(staging_.slot(), pool_);
        if (count == 0) {
            return;
        }
        const pipeline::Frames frames{first_sample / setup_.hop, count};
        const std::uint64_t samples = setup_.framing.span_of(count);
        const auto begin = static_cast<std::int64_t>(frames.first * setup_.hop);
        const std::byte* const data =
            in_place != nullptr ? in_place
                                : staging_.send(samples * channels_ * setup_.sample_bytes);
        const pipeline::StoredPiece whole{data, begin, begin + static_cast<std::int64_t>(samples), 1};
        const pipeline::StoredPiece piece = rows_ ? rows_->split(whole) : whole;
        const auto take = [&](std::size_t channel, SpectrumEngine& engine) {
            engine.accumulate({piece.data + channel * piece.pitch * setup_.sample_bytes, piece.begin, piece.end},
                              frames, stores.empty() ? nullptr : stores[channel].get());
            if (takes_turns) {
                engine.add_to({&totals[channel], 1});
                engine.reset();
            }
        };
        for_ranges(pool_, engines_.size(), 1, [&](std::size_t first, std::size_t last) {
            for (std::size_t engine = first; engine < last; ++engine) {
                for (std::size_t channel = engine; channel < channels_;
                     channel += engines_.size() * width_) {
                    take(channel, *engines_[engine]);
                }
            }
        });
        has_frames_ = !takes_turns;
    }
}

void Lane::hand_over(std::vector<Totals>& totals) {
    for (std::size_t channel = 0; has_frames_ && channel < engines_.size(); ++channel) {
        engines_[channel]->add_to({&totals[channel], width_});
        engines_[channel]->reset();
    }
    has_frames_ = false;
}

}  // namespace twiddle::detail
