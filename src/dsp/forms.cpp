#include "dsp/forms.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "core/clones.hpp"

namespace twiddle::detail::stages {
namespace {

struct Summary {
    float largest;
    float sum;
};

/// Powers are not negative, so they order as their bits do, and then the compiler vectorises this.
TWIDDLE_ALSO_FOR_AVX2 Summary summarise(const float* powers, int count) {
    constexpr int lanes = 16;
    std::int32_t largest = 0;
    for (int index = 0; index < count; ++index) {
        largest = std::max(largest, std::bit_cast<std::int32_t>(powers[index]));
    }
    float sums[lanes] = {};
    int index = 0;
    for (; index + lanes <= count; index += lanes) {
        for (int lane = 0; lane < lanes; ++lane) {
            sums[lane] += powers[index + lane];
        }
    }
    return {std::bit_cast<float>(largest),
            std::accumulate(powers + index, powers + count, std::reduce(sums, sums + lanes))};
}

class CellWriter final : public pipeline::Writer {
public:
    explicit CellWriter(const Cells& sink) : sink_(sink), sums_(sink.templates.value()) {}

    void write(FrameId frame, const float* powers) override {
        constexpr unsigned float_sum_terms = 4096;
        const Cells::Place place = sink_.place_of(frame);
        const unsigned run = std::min(1U << sink_.cell_shift, float_sum_terms);
        const unsigned end = place.delay + static_cast<unsigned>(place.count);
        for (unsigned delay = place.delay; delay < end;) {
            const auto count = static_cast<int>(std::min((delay | (run - 1)) + 1, end) - delay);
            const auto [largest, sum] = summarise(powers, count);
            Count* const key = place.keys + (delay >> sink_.cell_shift);
            if (Cells::key(largest, delay) > __atomic_load_n(key, __ATOMIC_RELAXED)) {
                const auto offset = std::find(powers, powers + count, largest) - powers;
                raise_shared(key, Cells::key(largest, delay + static_cast<unsigned>(offset)));
            }
            sums_[sink_.templates.remainder(frame.track)] += sum;
            powers += count;
            delay += static_cast<unsigned>(count);
        }
    }

    void flush() override {
        for (std::size_t index = 0; index < sums_.size(); ++index) {
            sink_.sums[index] += std::exchange(sums_[index], 0);
        }
    }

private:
    const Cells& sink_;
    std::vector<double> sums_;
};

class ChannelWriter final : public pipeline::Writer {
public:
    ChannelWriter(const PickChannels& sink, std::size_t length) : sink_(sink) {
        for (int bin = 0; bin < static_cast<int>(length); ++bin) {
            if (sink.places[bin] >= 0) {
                bins_.push_back(bin);
            }
        }
    }

    void write(FrameId frame, const float* values) override {
        const PickChannels sink = sink_;
        for (const int bin : bins_) {
            sink.store(frame, bin, {values[2 * bin], values[2 * bin + 1]});
        }
    }

private:
    const PickChannels& sink_;
    std::vector<int> bins_;
};

}  // namespace

std::unique_ptr<pipeline::Writer> make_writer(const Cells& sink, std::size_t /*length*/) {
    return std::make_unique<CellWriter>(sink);
}

std::unique_ptr<pipeline::Writer> make_writer(const PickChannels& sink, std::size_t length) {
    return std::make_unique<ChannelWriter>(sink, length);
}

}  // namespace twiddle::detail::stages
