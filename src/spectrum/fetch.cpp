#include "spectrum/fetch.hpp"

#include <memory>

#include "core/cpu_backend.hpp"
#include "spectrum/levels.hpp"

namespace twiddle::detail {

Levels fetch_levels(const SpectrumSetup& setup, const pipeline::Target& target,
                    const PackedTotals& totals, std::uint64_t frames, const ProductStore* store,
                    std::size_t channel, Scratch& on_card) {
    Levels levels;
    WriteLevels write{totals, nullptr, {},        setup.bins,  setup.zero_index(),
                      0,      frames,  setup.hop, setup.gain()};
    std::size_t rows = 0;
    if (store != nullptr) {
        write.peaks = store->peaks() + channel * setup.bins;
        write.groups = store->waterfall().of_track(channel);
        levels.first_sample = store->row_boundaries(frames);
        rows = store->rows_of(frames);
        levels.columns = write.groups.columns;
        levels.bins_per_column = std::size_t{1} << write.groups.column_shift;
        write.cells = rows * levels.columns;
    }

    // The arrays are laid out in one block, which one copy fetches.
    const std::size_t other_bins = setup.options.traces == TraceSet::all ? setup.bins : 0;
    std::byte* memory = nullptr;
    std::size_t bytes = 0;
    const auto place = [&]<class T>(T*& array, std::size_t count) {
        array = memory != nullptr && count != 0 ? reinterpret_cast<T*>(memory + bytes) : nullptr;
        bytes += count * sizeof(T);
        return std::span<const T>{array, array != nullptr ? count : 0};
    };
    // Those of wider elements come first, so that all are aligned.
    const auto place_all = [&](std::byte* start) {
        memory = start;
        bytes = 0;
        place(write.counts, 1 + rows);
        levels.max_sample = place(write.max_sample, store != nullptr ? setup.bins : 0);
        levels.max = place(write.max, setup.bins);
        levels.mean = place(write.mean, other_bins);
        levels.min = place(write.min, other_bins);
        levels.waterfall_max = place(write.waterfall_max, write.cells);
        levels.waterfall_mean = place(write.waterfall_mean, write.cells);
    };
    place_all(nullptr);
    const std::shared_ptr<std::byte> owner = target.backend.allocate_pinned(bytes);
    levels.memory = owner;
    if (target.backend.is_gpu()) {
        on_card.reserve(bytes);
        place_all(on_card.use());
        write_levels_on_gpu(target.queue, write);
        target.queue.copy(owner.get(), memory, bytes);
        place_all(owner.get());
        target.queue.wait();
    } else {
        place_all(owner.get());
        constexpr std::size_t tasks_for_a_thread = 16384;
        for_ranges(target.pool, write.tasks(), tasks_for_a_thread,
                   [&](std::size_t first, std::size_t last) {
                       for (std::size_t task = first; task < last; ++task) {
                           write(task);
                       }
                   });
    }
    levels.skipped_frames = write.counts[0];
    levels.frames = frames - levels.skipped_frames;
    levels.row_frames = {write.counts + 1, rows};
    return levels;
}

}  // namespace twiddle::detail
