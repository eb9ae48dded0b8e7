// The sinks of the layer on the CPU.
#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "core/cpu_backend.hpp"
#include "pipeline/cpu/forms.hpp"
#include "pipeline/cpu/kernels.hpp"

namespace twiddle::pipeline {
namespace {

using detail::HostArray;
using namespace detail::stages;

/// The lock for the results that start at an address. Threads of several pipelines may add to the
/// same results, so the locks belong to no pipeline. A thread holds one at a time.
std::mutex& lock_for(const void* address) {
    struct alignas(detail::memory_alignment) Lock {
        std::mutex mutex;
    };
    static std::array<Lock, 256> locks;
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return locks.at(reinterpret_cast<std::uintptr_t>(address) * golden_ratio >> 56).mutex;
}

template <class T, bool Adds>
class OutputWriter final : public Writer {
public:
    OutputWriter(const Output<T, Adds>& stage, std::size_t length)
        : stage_(stage), length_(static_cast<int>(length)) {}

    float* destination(FrameId frame) override {
        const auto part = stage_.part_of(frame);
        return !Adds && part.last - part.first == length_ ? reinterpret_cast<float*>(part.data)
                                                          : nullptr;
    }

    [[nodiscard]] const void* output(FrameId frame) const override {
        return stage_.part_of(frame).data;
    }

    void write(FrameId frame, const float* values) override {
        const auto part = stage_.part_of(frame);
        constexpr std::size_t parts = std::is_same_v<T, float> ? 1 : 2;
        const std::span kept{values + static_cast<std::size_t>(part.first) * parts,
                             static_cast<std::size_t>(part.last - part.first) * parts};
        auto* const target = reinterpret_cast<float*>(part.data);
        if constexpr (Adds) {
            add(kept, target);
        } else if (kept.data() != target) {
            std::ranges::copy(kept, target);
        }
    }

private:
    /// Each page of the output has a lock, so threads wait only where their frames overlap.
    static void add(std::span<const float> numbers, float* target) {
        constexpr std::size_t page = 16 * detail::kibibyte / sizeof(float);
        while (!numbers.empty()) {
            const std::size_t within =
                reinterpret_cast<std::uintptr_t>(target) / sizeof(float) % page;
            const std::size_t count = std::min(numbers.size(), page - within);
            const std::scoped_lock lock{lock_for(reinterpret_cast<const void*>(
                reinterpret_cast<std::uintptr_t>(target) - within * sizeof(float)))};
            for (std::size_t index = 0; index < count; ++index) {
                add_to(target + index, numbers[index]);
            }
            numbers = numbers.subspan(count);
            target += count;
        }
    }

    const Output<T, Adds>& stage_;
    int length_;
};

/// The arrays behind RunningTotals.
struct BinTotals {
    BinTotals(Keep keep, std::size_t length)
        : max(length),
          sum(keep >= Keep::traces ? length : 0),
          min(keep >= Keep::traces ? length : 0),
          max_step(keep == Keep::times ? length : 0) {
        clear();
    }

    [[nodiscard]] RunningTotals from(std::size_t first) const {
        const auto start = [=](const HostArray<float>& totals) {
            return totals.span().empty() ? nullptr : totals.data() + first;
        };
        return {start(max), start(sum), start(min), start(max_step)};
    }

    [[nodiscard]] BinRun run_of(int bin) const {
        return {max.data()[bin], sum.data()[bin], min.data()[bin]};
    }

    void clear() const {
        const BinRun empty;
        std::ranges::fill(max.span(), empty.max);
        std::ranges::fill(sum.span(), empty.sum);
        std::ranges::fill(min.span(), empty.min);
        std::ranges::fill(max_step.span(), 0.0F);
    }

    HostArray<float> max;
    HostArray<float> sum;
    HostArray<float> min;
    HostArray<float> max_step;  // from the first frame
};

/// It gathers a run of frames within one group, so the results' locks are seldom taken.
class ReduceWriter final : public Writer {
public:
    ReduceWriter(const Reduce& stage, std::size_t length)
        : stage_(stage),
          length_(length),
          totals_(stage.keep, length),
          reduce_(frame_kernels().reduce.at(static_cast<std::size_t>(stage.keep))) {}

    void write(FrameId frame, const float* values) override {
        constexpr std::uint64_t exact_in_a_float = 1 << 24;
        if (frame.track != track_ ||
            (stage_.keep == Keep::times &&
             (frame.index - first_frame_ >= exact_in_a_float ||
              stage_.groups.group_of(frame) != stage_.groups.group_of(first_frame_)))) {
            flush();
        }
        track_ = frame.track;
        first_frame_ = gathered_ == 0 ? frame.index : first_frame_;
        const auto step = static_cast<float>(frame.index - first_frame_);
        for_values(length_, [&](std::size_t first, std::size_t last) {
            reduce_(values + first, totals_.from(first), step, last - first);
        });
        if (++gathered_ == float_sum_frames) {
            flush();
        }
    }

    /// Each lane keeps totals of its own, so a bundle is reduced as one long frame.
    bool write_bundle(unsigned track, const float* bundle) override {
        if (stage_.keep == Keep::times) {
            return false;
        }
        if (track != track_) {
            flush();
        }
        track_ = track;
        if (!of_lanes_) {
            of_lanes_.emplace(stage_.keep, length_ * lanes_);
        }
        reduce_(bundle, of_lanes_->from(0), 0, length_ * lanes_);
        if (++bundles_ == float_sum_frames) {
            flush();
        }
        return true;
    }

    void flush() override {
        if (std::exchange(bundles_, 0) != 0) {
            join_lanes();
        }
        if (gathered_ == 0) {
            return;
        }
        const Reduce reduce = stage_.of_track(track_);
        {
            const std::scoped_lock lock{lock_for(reduce.max)};
            frame_kernels().publish_traces(reduce, totals_.from(0));
        }
        if (reduce.keep == Keep::times) {
            const std::size_t group = reduce.groups.group_of(first_frame_);
            const std::scoped_lock lock{lock_for(reduce.peaks)};
            for (int bin = 0; bin < reduce.bins; ++bin) {
                const auto step = static_cast<std::uint32_t>(totals_.max_step.data()[bin]);
                reduce.publish_times(bin, totals_.run_of(bin), first_frame_ + step, group);
            }
            reduce.publish_frames(group, gathered_);
        }
        totals_.clear();
        gathered_ = 0;
    }

    [[nodiscard]] std::size_t bytes() const override { return 4 * length_ * sizeof(float); }

private:
    /// Adds the totals of the lanes to those of lone frames.
    void join_lanes() {
        const RunningTotals lanes = of_lanes_.value().from(0);
        const RunningTotals all = totals_.from(0);
        const auto join = [&](const float* each, float* total, const auto& combine) {
            for (std::size_t bin = 0; total != nullptr && bin < length_; ++bin, each += lanes_) {
                total[bin] = std::reduce(each, each + lanes_, total[bin], combine);
            }
        };
        join(lanes.max, all.max, [](float a, float b) { return detail::maximum(a, b); });
        join(lanes.sum, all.sum, std::plus{});
        join(lanes.min, all.min, [](float a, float b) { return detail::minimum(a, b); });
        of_lanes_.value().clear();
        ++gathered_;
    }

    const Reduce& stage_;
    std::size_t length_;
    std::size_t lanes_ = frame_kernels().bundled.frames;
    BinTotals totals_;
    std::optional<BinTotals> of_lanes_;  // made at first need
    unsigned bundles_ = 0;
    ReduceKernel reduce_;
    std::uint64_t first_frame_ = 0;
    unsigned track_ = 0;
    unsigned gathered_ = 0;
};

class HistogramWriter final : public Writer {
public:
    HistogramWriter(const Histogram& stage, std::size_t length)
        : stage_(stage),
          places_(length),
          counts_(stage.has_tracks ? 0 : static_cast<std::size_t>(stage.levels) * length) {}

    void write(FrameId frame, const float* values) override {
        find_levels_(stage_, values, places_.data());
        // A track has too few frames at a time to repay the flushing of a table.
        if (stage_.has_tracks) {
            Count* const totals = stage_.of_track(frame.track).counts;
            const std::scoped_lock lock{lock_for(totals)};
            for (const std::int32_t place : places_.span()) {
                ++totals[place];
            }
            return;
        }
        std::uint32_t* const counts = counts_.data();
        for (const std::int32_t place : places_.span()) {
            ++counts[place];
        }
        if (++gathered_ == std::numeric_limits<std::uint32_t>::max()) {
            flush();
        }
    }

    void flush() override {
        if (std::exchange(gathered_, 0) != 0) {
            const std::scoped_lock lock{lock_for(stage_.counts)};
            Count* total = stage_.counts;
            for (std::uint32_t& count : counts_.span()) {
                *total++ += std::exchange(count, 0);
            }
        }
    }

    [[nodiscard]] std::size_t bytes() const override { return counts_.span().size_bytes(); }

private:
    const Histogram& stage_;
    HostArray<std::int32_t> places_;
    HostArray<std::uint32_t> counts_;
    decltype(FrameKernels::find_levels) find_levels_ = frame_kernels().find_levels;
    std::uint32_t gathered_ = 0;
};

/// It gathers the frames that it meets of one group, and then publishes them.
template <class T>
class AccumulateWriter final : public Writer {
public:
    AccumulateWriter(const Accumulate<T>& stage, std::size_t length)
        : stage_(stage),
          totals_(length * Accumulate<T>::parts),
          combine_(frame_kernels().combine.at(static_cast<std::size_t>(stage.how))) {}

    void write(FrameId frame, const float* values) override {
        const std::size_t row = stage_.row_of(frame);
        if (row != row_ || gathered_ == float_sum_frames) {
            flush();
        }
        row_ = row;
        if (gathered_++ == 0) {
            std::copy_n(values, totals_.span().size(), totals_.data());
        } else {
            combine_(values, totals_.data(), totals_.span().size());
        }
    }

    void flush() override {
        if (std::exchange(gathered_, 0) == 0) {
            return;
        }
        const Accumulate<T> stage = stage_;
        std::unique_lock<std::mutex> lock;
        if (!stage.gathers_whole) {
            lock = std::unique_lock{lock_for(stage.totals + row_ * stage.parts)};
        }
        visit_reduction(stage.how, [&, totals = totals_.span(), row = row_]<Reduction How> {
            for (int number = 0; number < std::ssize(totals); ++number) {
                stage.template publish<How>(row, number, totals.data()[number]);
            }
        });
    }

    [[nodiscard]] std::size_t bytes() const override { return totals_.span().size_bytes(); }

private:
    const Accumulate<T>& stage_;
    HostArray<float> totals_;
    CombineKernel combine_;
    std::size_t row_ = 0;
    unsigned gathered_ = 0;
};

class CrossWriter final : public Writer {
public:
    CrossWriter(const CrossSum& stage, std::size_t length)
        : sum_(stage, length), held_(2 * length) {}

    void write(FrameId frame, const float* values) override {
        if (frame.index % 2 != 0) {
            cross_(held_.data(), values, held_.span().size() / 2);
            sum_.write(frame, held_.data());
        } else {
            std::copy_n(values, held_.span().size(), held_.data());
        }
    }

    void flush() override { sum_.flush(); }
    [[nodiscard]] std::size_t bytes() const override { return 2 * sum_.bytes(); }

private:
    AccumulateWriter<Value> sum_;
    HostArray<float> held_;
    decltype(FrameKernels::cross) cross_ = frame_kernels().cross;
};

class PeakWriter final : public Writer {
public:
    PeakWriter(const Peak& stage, std::size_t length) : stage_(stage), length_(length) {}

    void write(FrameId frame, const float* values) override {
        const std::size_t index = find_peak_(values, length_);
        stage_.publish(stage_.place_of(frame), Peak::key(values[index], static_cast<int>(index)));
    }

private:
    const Peak& stage_;
    std::size_t length_;
    decltype(FrameKernels::find_peak) find_peak_ = frame_kernels().find_peak;
};

}  // namespace

template <class T, bool Adds>
std::unique_ptr<Writer> make_writer(const Output<T, Adds>& stage, std::size_t length) {
    return std::make_unique<OutputWriter<T, Adds>>(stage, length);
}

template std::unique_ptr<Writer> make_writer(const Store<float>&, std::size_t);
template std::unique_ptr<Writer> make_writer(const Store<Value>&, std::size_t);
template std::unique_ptr<Writer> make_writer(const OverlapAdd<float>&, std::size_t);
template std::unique_ptr<Writer> make_writer(const OverlapAdd<Value>&, std::size_t);

std::unique_ptr<Writer> make_writer(const Reduce& stage, std::size_t length) {
    return std::make_unique<ReduceWriter>(stage, length);
}

std::unique_ptr<Writer> make_writer(const Histogram& stage, std::size_t length) {
    return std::make_unique<HistogramWriter>(stage, length);
}

template <class T>
std::unique_ptr<Writer> make_writer(const Accumulate<T>& stage, std::size_t length) {
    return std::make_unique<AccumulateWriter<T>>(stage, length);
}

template std::unique_ptr<Writer> make_writer(const Accumulate<float>&, std::size_t);
template std::unique_ptr<Writer> make_writer(const Accumulate<Value>&, std::size_t);

std::unique_ptr<Writer> make_writer(const CrossSum& stage, std::size_t length) {
    return std::make_unique<CrossWriter>(stage, length);
}

std::unique_ptr<Writer> make_writer(const Peak& stage, std::size_t length) {
    return std::make_unique<PeakWriter>(stage, length);
}

}  // namespace twiddle::pipeline
