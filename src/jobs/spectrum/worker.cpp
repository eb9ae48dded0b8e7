#include "jobs/spectrum/worker.hpp"

namespace twiddle::detail {

ChunkWorker::ChunkWorker(const SpectrumSetup& setup, const RecordingInfo& info, Backend& backend,
                         const WorkerPlan& plan, ThreadPool* pool)
    : setup_(setup),
      channels_(info.channels),
      takes_turns_(plan.width < channels_),
      pool_(pool),
      queue_(backend.make_queue(setup.options.stream)),
      staging_(backend, *queue_, plan.chunk_samples * info.stride()),
      engine_(setup, {backend, *queue_, pool}, {channels_, plan.width}),
      closer_(*queue_) {}

void ChunkWorker::run(ChunkReader& reader, Stores stores, std::vector<Totals>& totals,
                      FrameOutlet& outlet) {
    while (true) {
        const ChunkReader::Chunk chunk = reader.read(staging_.slot(), pool_);
        if (chunk.frames == 0) {
            return;
        }
        const pipeline::Frames frames{chunk.first_sample / setup_.hop, chunk.frames};
        const std::uint64_t samples = setup_.framing.span_of(chunk.frames);
        const auto begin = static_cast<std::int64_t>(frames.first * setup_.hop);
        const std::byte* const data =
            chunk.in_place != nullptr ? chunk.in_place
                                      : staging_.send(samples * channels_ * setup_.sample_bytes);
        for (std::size_t channel = 0; channel < (takes_turns_ ? channels_ : 1); ++channel) {
            const auto take = [&](std::size_t among_taken, FrameBlock block) {
                block.first_sample += chunk.first_sample % setup_.hop;
                if (outlet.turnstile.wait_for(chunk.number)) {
                    outlet.take(channel + among_taken, block);
                }
            };
            engine_.accumulate({data + channel * setup_.sample_bytes, begin,
                                begin + static_cast<std::int64_t>(samples)},
                               frames, stores.empty() ? nullptr : stores[channel].get(),
                               std::cref(take));
            if (takes_turns_) {
                engine_.add_to({&totals[channel], 1});
                engine_.reset();
            }
        }
        if (setup_.gives_frames) {
            outlet.turnstile.pass(chunk.number);
        }
    }
}

void ChunkWorker::hand_over(std::vector<Totals>& totals) {
    if (engine_.frames() != 0) {
        engine_.add_to(totals);
        engine_.reset();
    }
}

}  // namespace twiddle::detail
