#include "spectrum/cpu/worker.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "spectrum/engine.hpp"

namespace twiddle::cpu {
namespace {

using detail::SpectrumSetup;

std::size_t count_cells(const SpectrumSetup& setup) {
    return setup.products.persistence ? setup.products.persistence->levels * setup.bins : 0;
}

}  // namespace

Worker::Worker(const SpectrumSetup& setup, const FramePlan& plan)
    : plan_(plan),
      work_(plan.work_size()),
      max_(setup.bins),
      recent_sum_(setup.all_traces ? setup.bins : 0),
      min_(setup.all_traces ? setup.bins : 0),
      sum_(setup.all_traces ? setup.bins : 0),
      earlier_rows_(setup.products.any() ? setup.bins : 0),
      max_frame_(setup.products.any() ? setup.bins : 0),
      power_(setup.products.any() ? setup.bins : 0),
      places_(setup.products.persistence ? setup.bins : 0),
      counts_(count_cells(setup)),
      find_levels_(level_kernel()) {
    clear_recent();
}

std::size_t Worker::bytes_for(const SpectrumSetup& setup, const FramePlan& plan) {
    const std::size_t words_per_bin = setup.products.any() ? 12 : 5;
    return sizeof(float) * (plan.work_size() + words_per_bin * setup.bins + count_cells(setup));
}

void Worker::add(const std::byte* frame, detail::ProductStore* store, std::uint64_t slot,
                 detail::ThreadPool* pool) {
    if (store != nullptr) {
        constexpr std::uint64_t exact_in_a_float = 1 << 24;
        if (store != store_ || counted_frames_ == std::numeric_limits<std::uint32_t>::max()) {
            settle();
        } else if (slot - first_slot_ >= exact_in_a_float ||
                   store->targets().row_of(slot) != store->targets().row_of(first_slot_)) {
            end_row();
        }
        store_ = store;
        first_slot_ = frames_ == 0 ? slot : first_slot_;
    }
    const PowerSink sink{max_.data(),   recent_sum_.data(),
                         min_.data(),   max_frame_.data(),
                         power_.data(), static_cast<float>(slot - first_slot_)};
    if (!plan_.add(frame, sink, work_.data(), pool)) {
        ++skipped_frames_;
    } else if (!counts_.empty()) {
        count_levels();
    }
    if (++frames_ % detail::float_sum_frames == 0) {
        for (std::size_t bin = 0; bin < sum_.size(); ++bin) {
            sum_[bin] += std::exchange(recent_sum_.data()[bin], 0.0F);
        }
    }
}

void Worker::count_levels() {
    const detail::ProductTargets& targets = store_->targets();
    power_.span().front() *= targets.weight(0);
    power_.span().back() *= targets.weight(targets.bins - 1);
    find_levels_(targets, power_.data(), places_.data());
    for (const std::int32_t place : places_.span()) {
        ++counts_[static_cast<std::size_t>(place)];
    }
    ++counted_frames_;
}

void Worker::end_row() {
    if (frames_ != skipped_frames_) {
        const detail::ProductTargets& targets = store_->targets();
        const std::size_t row = targets.row_of(first_slot_);
        const std::scoped_lock lock{store_->mutex()};
        for (int bin = 0; bin < targets.bins; ++bin) {
            const float max = max_.data()[bin];
            const std::uint64_t slot =
                first_slot_ + static_cast<std::uint32_t>(max_frame_.data()[bin]);
            targets.peaks[bin] =
                std::max(targets.peaks[bin], detail::ProductTargets::peak_key(max, slot));
            if (targets.row_max != nullptr) {
                const std::size_t cell = targets.cell_of(row, bin);
                targets.row_max[cell] = std::max(targets.row_max[cell], targets.weight(bin) * max);
                targets.row_sum[cell] +=
                    targets.weight(bin) * (sum_.data()[bin] + recent_sum_.data()[bin]);
            }
        }
        if (targets.row_frames != nullptr) {
            targets.row_frames[row] += frames_ - skipped_frames_;
        }
    }
    add_recent(earlier_rows_);
    clear_recent();
}

void Worker::settle() {
    if (store_ == nullptr) {
        return;
    }
    end_row();
    if (std::exchange(counted_frames_, 0) != 0) {
        const std::scoped_lock lock{store_->mutex()};
        for (std::size_t cell = 0; cell < counts_.size(); ++cell) {
            store_->targets().counts[cell] += std::exchange(counts_[cell], 0);
        }
    }
    store_ = nullptr;
}

void Worker::add_recent(detail::Totals& totals) const {
    for (std::size_t bin = 0; bin < totals.max.size(); ++bin) {
        totals.max[bin] = std::max(totals.max[bin], max_.data()[bin]);
    }
    for (std::size_t bin = 0; bin < sum_.size(); ++bin) {
        totals.min[bin] = std::min(totals.min[bin], min_.data()[bin]);
        totals.sum[bin] += sum_[bin] + recent_sum_.data()[bin];
    }
    totals.frames += frames_;
    totals.skipped_frames += skipped_frames_;
}

void Worker::add_to(detail::Totals& totals) const {
    add_recent(totals);
    if (earlier_rows_.frames != 0) {
        totals.merge(earlier_rows_);
    }
}

void Worker::clear_recent() {
    std::ranges::fill(max_.span(), 0.0F);
    std::ranges::fill(recent_sum_.span(), 0.0F);
    std::ranges::fill(min_.span(), std::numeric_limits<float>::infinity());
    std::ranges::fill(sum_, 0.0);
    std::ranges::fill(max_frame_.span(), 0.0F);
    frames_ = 0;
    skipped_frames_ = 0;
}

void Worker::reset() {
    settle();
    clear_recent();
    if (earlier_rows_.frames != 0) {
        earlier_rows_ = detail::Totals{earlier_rows_.max.size()};
    }
}

}  // namespace twiddle::cpu
