// The sources of the layer on the CPU.
#include <algorithm>
#include <array>

#include "core/cpu_backend.hpp"
#include "pipeline/cpu/fft_ends.hpp"
#include "pipeline/cpu/forms.hpp"
#include "pipeline/cpu/kernels.hpp"

namespace twiddle::pipeline {
namespace {

using detail::HostArray;
using namespace detail::stages;

/// The stage that reads the same samples once their bytes are in the machine's order, with I first.
/// Only samples that lie side by side are put in that order.
Samples in_order(Samples stage) {
    if (stage.stride == stage.sample_bytes) {
        stage.format.big_endian = false;
        stage.swap_iq = false;
    }
    return stage;
}

class SampleReader final : public Reader {
public:
    SampleReader(const Samples& stage, std::size_t length)
        : stage_(stage),
          length_(static_cast<int>(length)),
          ordered_(in_order(stage)),
          flips_((stage.format.big_endian != ordered_.format.big_endian
                      ? stage.format.component_bytes() - 1
                      : 0) |
                 (stage.swap_iq != ordered_.swap_iq ? stage.format.component_bytes() : 0)),
          is_plain_(ordered_.is_packed() && !ordered_.is_corrected()),
          decode_(frame_kernels().find_decoder(ordered_)) {}

    Stored read(FrameId frame, float* line, bool takes_integers) override {
        return read_from(stage_.start_of(frame), length_, line, takes_integers);
    }

    /// The samples that frames share are decoded once.
    bool read_many(FrameId first, std::span<const float*> frames, float* line) override {
        if (stage_.hop > static_cast<std::size_t>(length_)) {
            return false;
        }
        const int span = length_ + static_cast<int>((frames.size() - 1) * stage_.hop);
        const auto* numbers =
            static_cast<const float*>(read_from(stage_.start_of(first), span, line, false).data);
        for (std::size_t index = 0; index < frames.size(); ++index) {
            frames[index] = numbers + index * stage_.hop * stage_.format.components();
        }
        return true;
    }

    /// Whether `read_from` gives these samples as floats where they lie.
    [[nodiscard]] bool lie_ready(std::int64_t start, int length) const {
        return is_plain_ && flips_ == 0 && stage_.format.component == Component::f32 &&
               stage_.holds(start, length);
    }

    Stored read_from(std::int64_t start, int length, float* line, bool takes_integers) {
        const Component component = stage_.format.component;
        if (is_plain_ && stage_.holds(start, length) &&
            (component == Component::f32 || (takes_integers && has_gather(component)))) {
            if (flips_ == 0) {
                return {stage_.address_of(start), component};
            }
            for_values(static_cast<std::size_t>(length), [&](std::size_t first, std::size_t last) {
                const std::size_t offset = first * stage_.sample_bytes;
                reorder_(stage_.address_of(start) + offset, flips_,
                         reinterpret_cast<std::byte*>(line) + offset,
                         (last - first) * stage_.sample_bytes);
            });
            return {line, component};
        }
        const auto parts = static_cast<std::int64_t>(stage_.format.components());
        const auto first = std::clamp<std::int64_t>(stage_.piece.begin - start, 0, length);
        const auto last = stage_.is_padded
                              ? std::clamp<std::int64_t>(stage_.piece.end - start, first, length)
                              : length;
        std::fill(line, line + first * parts, 0.0F);
        if (first != last) {
            for_values(
                static_cast<std::size_t>(last - first), [&](std::size_t from, std::size_t to) {
                    const std::int64_t place = first + static_cast<std::int64_t>(from);
                    decode(stage_.address_of(start + place), line + place * parts, to - from);
                });
        }
        std::fill(line + last * parts, line + length * parts, 0.0F);
        return {line};
    }

private:
    void decode(const std::byte* samples, float* out, std::size_t count) {
        if (flips_ == 0) {
            decode_(ordered_, samples, out, count);
            return;
        }
        alignas(detail::memory_alignment) std::array<std::byte, 4096> block;
        const std::size_t each = block.size() / stage_.sample_bytes;
        for (std::size_t first = 0; first < count; first += each) {
            const std::size_t taken = std::min(each, count - first);
            reorder_(samples + first * stage_.sample_bytes, flips_, block.data(),
                     taken * stage_.sample_bytes);
            decode_(ordered_, block.data(), out + first * stage_.format.components(), taken);
        }
    }

    const Samples& stage_;
    int length_;
    Samples ordered_;
    std::size_t flips_;  // the bits of a byte's place that differ between the two orders
    bool is_plain_;
    Decoder decode_;
    decltype(FrameKernels::reorder) reorder_ = frame_kernels().reorder;
};

/// It keeps the samples that it has decoded, so that the next frame need only add its newest.
class PolyphaseReader final : public Reader {
public:
    explicit PolyphaseReader(const Polyphase& stage)
        : stage_(stage),
          parts_(stage.format.components()),
          span_(stage.taps * stage.size),
          capacity_(span_ + std::min(3 * span_, 1 << 20)),
          samples_(stage, static_cast<std::size_t>(span_)),
          weights_(static_cast<std::size_t>(span_) * parts_),
          decoded_(static_cast<std::size_t>(capacity_) * parts_) {
        for (std::size_t index = 0; index < weights_.span().size(); ++index) {
            weights_.data()[index] = stage.weights[index / parts_];
        }
    }

    void start_run() override { end_ = begin_; }

    Stored read(FrameId frame, float* line, bool /*takes_integers*/) override {
        filter_(floats_from(stage_.start_of(frame)), weights_.data(), line,
                static_cast<std::size_t>(stage_.size) * parts_,
                static_cast<std::size_t>(stage_.taps));
        return {line};
    }

    [[nodiscard]] std::size_t bytes() const override {
        return weights_.span().size_bytes() + decoded_.span().size_bytes();
    }

private:
    const float* floats_from(std::int64_t start) {
        if (samples_.lie_ready(start, span_)) {
            return reinterpret_cast<const float*>(stage_.address_of(start));
        }
        if (start < begin_ || start > end_ || start + span_ > begin_ + capacity_) {
            begin_ = end_ = start;
        }
        const auto place_of = [this](std::int64_t position) {
            return decoded_.data() + static_cast<std::size_t>(position - begin_) * parts_;
        };
        if (const auto missing = static_cast<int>(start + span_ - end_); missing > 0) {
            float* const place = place_of(end_);
            const void* const floats = samples_.read_from(end_, missing, place, false).data;
            end_ += missing;
            if (floats != place) {
                std::copy_n(static_cast<const float*>(floats), place_of(end_) - place, place);
            }
        }
        return place_of(start);
    }

    const Polyphase& stage_;
    std::size_t parts_;
    int span_;
    int capacity_;
    SampleReader samples_;
    HostArray<float> weights_;  // one for each float
    HostArray<float> decoded_;  // the positions from begin_ up to end_
    std::int64_t begin_ = 0;
    std::int64_t end_ = 0;
    decltype(FrameKernels::filter) filter_ = frame_kernels().filter;
};

class InStepReader final : public Reader {
public:
    InStepReader(const PairedSamples& stage, std::size_t length)
        : stage_(stage), input_(static_cast<const Samples&>(stage)), samples_(input_, length) {}

    Stored read(FrameId frame, float* line, bool takes_integers) override {
        input_ = stage_.input_of(frame);
        return samples_.read(PairedSamples::in_its_input(frame), line, takes_integers);
    }

private:
    const PairedSamples& stage_;
    Samples input_;
    SampleReader samples_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const Samples& stage, std::size_t length) {
    return std::make_unique<SampleReader>(stage, length);
}

std::unique_ptr<Reader> make_reader(const Polyphase& stage, std::size_t /*length*/) {
    return std::make_unique<PolyphaseReader>(stage);
}

std::unique_ptr<Reader> make_reader(const PairedSamples& stage, std::size_t length) {
    return std::make_unique<InStepReader>(stage, length);
}

}  // namespace twiddle::pipeline
