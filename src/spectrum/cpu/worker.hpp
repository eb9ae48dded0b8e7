#pragma once

#include <cstdint>
#include <vector>

#include "core/cpu_backend.hpp"
#include "spectrum/cpu/frame_plan.hpp"
#include "spectrum/product_store.hpp"

namespace twiddle::cpu {

/// One thread's work area and totals. The alignment keeps threads off each other's cache lines.
///
/// With products its totals are those of one row of the waterfall. They move on when a frame of
/// another row comes, so the store's lock is seldom taken.
class alignas(detail::memory_alignment) Worker {
public:
    Worker(const detail::SpectrumSetup& setup, const FramePlan& plan);

    /// About how much memory one takes.
    static std::size_t bytes_for(const detail::SpectrumSetup& setup, const FramePlan& plan);

    /// The store is null unless the setup has products.
    void add(const std::byte* frame, detail::ProductStore* store, std::uint64_t slot,
             detail::ThreadPool* pool);
    /// Gives the store all that is due to it.
    void settle();
    void add_to(detail::Totals& totals) const;
    void reset();

private:
    void add_recent(detail::Totals& totals) const;
    void clear_recent();
    void end_row();
    void count_levels();

    const FramePlan& plan_;
    detail::HostArray<float> work_;
    detail::HostArray<float> max_;
    detail::HostArray<float> recent_sum_;
    detail::HostArray<float> min_;
    std::vector<double> sum_;
    std::uint64_t frames_ = 0;
    std::uint64_t skipped_frames_ = 0;

    // For products.
    detail::ProductStore* store_ = nullptr;
    std::uint64_t first_slot_ = 0;
    detail::Totals earlier_rows_;
    detail::HostArray<float> max_frame_;  // from the first slot
    detail::HostArray<float> power_;
    detail::HostArray<std::int32_t> places_;
    std::vector<std::uint32_t> counts_;
    std::uint32_t counted_frames_ = 0;
    FindLevels find_levels_;
};

}  // namespace twiddle::cpu
