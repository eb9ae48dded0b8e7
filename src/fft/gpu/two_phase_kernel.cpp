#include "fft/gpu/two_phase_kernel.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/gpu/kernel_headers.hpp"
#include "core/gpu/module.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

using detail::divide_up;
using detail::mebibyte;
using detail::Ring;

constexpr const char* traits_variable = "twiddle_split";
/// About half of an H100's L2 cache.
constexpr std::size_t ring_bytes = 26 * mebibyte;

/// The rows of each launch when the phases do not overlap. A reducer updates its totals once for
/// each, which fewer than eight rows would not repay.
std::size_t batch_rows(std::size_t slot_bytes, std::size_t granule) {
    const std::size_t rows = std::max<std::size_t>(256 * mebibyte / slot_bytes, 8);
    return std::max<std::size_t>(rows / granule, 1) * granule;
}

}  // namespace

TwoPhaseProgram two_phase_program(const detail::SplitPlan& split, const char* header,
                                  const char* kernel, const std::string& arguments) {
    return {{detail::concat("#include \"", header, "\"\n",
                            "extern \"C\" { __device__ twiddle::detail::TwoPhaseTraits ",
                            traits_variable, " = ", split.type_name(), "::traits; }\n"),
             kernel_headers(), detail::concat(kernel, '<', split.type_name(), arguments, '>')},
            split.overlaps};
}

std::unique_ptr<TwoPhaseKernel> TwoPhaseKernel::load(const TwoPhaseProgram& source,
                                                     GpuBackend& card, StreamQueue& queue,
                                                     std::size_t longest_run, std::size_t granule) {
    const Module& module = Module::load(source.program, card);
    detail::TwoPhaseTraits traits;
    module.read_variable(traits_variable, std::as_writable_bytes(std::span{&traits, 1}));
    const auto kernel = LoadedKernel::load(Kernel{module.function(), traits.block_threads, 1,
                                                  static_cast<std::size_t>(traits.shared_bytes)},
                                           card);
    return std::unique_ptr<TwoPhaseKernel>{kernel ? new TwoPhaseKernel{*kernel, traits,
                                                                       source.overlaps, card, queue,
                                                                       longest_run, granule}
                                                  : nullptr};
}

TwoPhaseKernel::TwoPhaseKernel(const LoadedKernel& kernel, const detail::TwoPhaseTraits& traits,
                               bool overlaps, GpuBackend& card, StreamQueue& queue,
                               std::size_t longest_run, std::size_t granule)
    : kernel_(kernel),
      traits_(traits),
      queue_(queue),
      longest_run_(detail::round_up(longest_run, granule)),
      granule_(granule),
      batch_(batch_rows(slot_bytes(), granule)),
      values_(card, queue),
      counters_(card, queue) {
    const auto blocks = static_cast<std::size_t>(traits.first_tiles) +
                        static_cast<std::size_t>(traits.second_tiles);
    const std::size_t groups = kernel.resident_rows() / blocks;
    groups_ = overlaps && 3 * groups * blocks >= 2 * kernel.resident_rows() ? groups : 0;
    slots_ =
        std::clamp<std::size_t>(ring_bytes / std::max(groups_ * slot_bytes(), slot_bytes()), 3, 8);
}

std::size_t TwoPhaseKernel::slot_bytes() const {
    return static_cast<std::size_t>(traits_.slot_values) * sizeof(detail::Complex<float>);
}

std::size_t TwoPhaseKernel::counter_bytes() const {
    return (2 * groups_ * slots_ * Ring::counter_pitch + Ring::place_counters) * sizeof(unsigned);
}

bool TwoPhaseKernel::can_overlap(std::size_t rows) const {
    // Fewer rows stay in the cache anyway, and would leave each phase idle for much of the time.
    return groups_ != 0 && rows >= groups_ * std::max(2 * slots_, granule_);
}

void TwoPhaseKernel::reserve(std::size_t rows) {
    if (overlaps(rows)) {
        values_.reserve(groups_ * slots_ * slot_bytes());
        counters_.reserve(counter_bytes());
        return;
    }
    while (true) {
        try {
            values_.reserve(std::min(rows, batch_) * slot_bytes());
            return;
        } catch (const MemoryError&) {
            if (std::min(rows, batch_) <= granule_) {
                throw;
            }
            batch_ = detail::round_up(std::min(rows, batch_) / 2, granule_);
        }
    }
}

std::size_t TwoPhaseKernel::run_for(std::size_t rows, std::size_t groups) const {
    return std::min(detail::round_up(divide_up(rows, groups), granule_), longest_run_);
}

std::size_t TwoPhaseKernel::best_run(std::size_t rows, std::size_t tiles) const {
    constexpr std::size_t set_up_rows = 2;
    const std::size_t resident = kernel_.resident_rows();
    std::size_t best = 0;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (std::size_t waves = 1; waves <= streaming_waves; ++waves) {
        const std::size_t run = run_for(rows, std::max<std::size_t>(waves * resident / tiles, 1));
        const std::size_t time =
            divide_up(divide_up(rows, run) * tiles, resident) * (run + set_up_rows);
        if (time < least) {
            least = time;
            best = run;
        }
    }
    return best;
}

void TwoPhaseKernel::launch(const char* operation, std::span<void* const> parameters,
                            std::size_t rows, const std::function<void(const Batch&)>& describe) {
    const auto first_tiles = static_cast<std::size_t>(traits_.first_tiles);
    const auto second_tiles = static_cast<std::size_t>(traits_.second_tiles);
    Ring ring{};
    std::vector<void*> all{&ring};
    all.insert(all.end(), parameters.begin(), parameters.end());
    // Returns the groups.
    const auto set_up = [&](std::size_t first, std::size_t count, std::size_t run) {
        ring = {.values = reinterpret_cast<detail::Complex<float>*>(values_.use()),
                .counters = nullptr,
                .slots = static_cast<unsigned>(run),
                .first_blocks = 0,
                .run = static_cast<unsigned>(run),
                .rows = static_cast<unsigned>(count)};
        describe({first, count, ring.run});
        return divide_up(count, run);
    };

    reserve(rows);
    std::size_t first = 0;
    while (first < rows && overlaps(rows)) {
        // The launches share the rows evenly, so that the last is not left with a few.
        const std::size_t launches = divide_up(rows - first, groups_ * longest_run_);
        const std::size_t run = run_for(rows - first, launches * groups_);
        const std::size_t count = std::min(run * groups_, rows - first);
        const std::size_t groups = set_up(first, count, run);
        ring.counters = reinterpret_cast<unsigned*>(counters_.use());
        ring.slots = static_cast<unsigned>(slots_);
        ring.first_blocks = static_cast<unsigned>(groups * first_tiles);
        queue_.fill(ring.counters, 0, counter_bytes());
        if (kernel_.launch_together(queue_, operation, all.data(),
                                    groups * (first_tiles + second_tiles))) {
            first += count;
        } else {
            was_refused_ = true;
            reserve(rows - first);
        }
    }
    for (; first < rows; first += batch_) {
        const std::size_t count = std::min(batch_, rows - first);
        for (const bool is_first : {true, false}) {
            const std::size_t tiles = is_first ? first_tiles : second_tiles;
            const std::size_t blocks = set_up(first, count, best_run(count, tiles)) * tiles;
            ring.first_blocks = is_first ? static_cast<unsigned>(blocks) : 0;
            kernel_.launch(queue_, operation, all.data(), blocks, blocks);
        }
    }
}

}  // namespace twiddle::gpu
