#include "jobs/spectrum/tuned_stream.hpp"

#include <algorithm>

#include "core/sizes.hpp"

namespace twiddle::detail {

bool holds_span(const RecordingInfo& info, std::optional<double> center, const Band& span) {
    const double half = info.sample_rate.value_or(1) / 2;
    const double slack = half * 1e-12;
    return span.low - center.value_or(0) >= (info.format.is_complex ? -half : 0) - slack &&
           span.high - center.value_or(0) <= half + slack;
}

TunedStream::TunedStream(const Device& device, Recording& recording, const Band& span,
                         std::size_t decimation, const SpectrumOptions& options)
    : device_(device),
      stored_(options.corrections != Corrections{}
                  ? std::pair<Recording&, Corrections>{recording, options.corrections}
                  : recording.uncorrected()),
      input_(stored_.first.info()),
      decimation_(decimation),
      options_{.format = input_.format,
               .corrections = stored_.second,
               .sample_rate = input_.sample_rate.value(),
               .band = span,
               .output_rate = input_.sample_rate.value() / static_cast<double>(decimation),
               .stream = device.is_gpu() ? options.stream : nullptr},
      levels_(input_, stored_.second),
      feed_(device, input_),
      outputs_(device),
      piece_(round_up(4 * mebibyte, input_.stride())) {}

RecordingInfo TunedStream::info() const {
    const Band& span = options_.band.value();
    RecordingInfo tuned;
    tuned.name = input_.name;
    tuned.format = Format::cf32;
    tuned.stored_format = input_.stored_format;
    tuned.log = input_.log;
    tuned.channels = input_.channels;
    tuned.sample_rate = options_.output_rate;
    if (input_.samples) {
        tuned.samples = divide_up(*input_.samples, decimation_);
    }
    for (const Capture& capture : input_.captures) {
        tuned.captures.push_back({divide_up(capture.first_sample, decimation_),
                                  holds_span(input_, capture.center, span)
                                      ? std::optional{(span.low + span.high) / 2}
                                      : std::nullopt});
    }
    return tuned;
}

std::vector<Overflow> TunedStream::overflows(std::size_t first) const {
    std::vector<Overflow> found = stored_.first.overflows(first);
    for (Overflow& overflow : found) {
        overflow.sample = divide_up(overflow.sample, decimation_);
    }
    return found;
}

std::optional<std::size_t> TunedStream::read_next(std::span<std::byte> bytes,
                                                  std::chrono::milliseconds timeout) {
    if (given_ == ready_.size() * sizeof(Sample)) {
        if (has_ended_) {
            return std::nullopt;
        }
        ready_.clear();
        given_ = 0;
        // It reads about what is asked for, so that a file can play at its own rate.
        const std::size_t stride = input_.stride();
        const std::size_t wanted = (bytes.size() / sizeof(Sample) / input_.channels + 1) *
                                   std::min(decimation_, piece_.size()) * stride;
        const auto count = stored_.first.read_next(
            std::span{piece_}.first(std::min(wanted, piece_.size())).subspan(held_), timeout);
        const std::size_t filled = held_ + count.value_or(0);
        held_ = filled % stride;
        std::span<const std::byte> whole = std::span{piece_}.first(filled - held_);
        levels_.look_at(whole);
        while (!whole.empty()) {
            const std::size_t taken = take(whole);
            position_ += taken;
            whole = whole.subspan(taken * stride);
        }
        std::shift_left(piece_.data(), piece_.data() + filled,
                        static_cast<std::ptrdiff_t>(filled - held_));
        has_ended_ = !count;
        if (has_ended_) {
            end_run();
        }
    }
    const std::span rest = std::as_bytes(std::span{ready_}).subspan(given_);
    const std::size_t count = std::min(rest.size(), bytes.size());
    std::ranges::copy(rest.first(count), bytes.begin());
    given_ += count;
    return count;
}

std::size_t TunedStream::take(std::span<const std::byte> samples) {
    const std::uint64_t position = position_;
    const auto next =
        std::ranges::upper_bound(input_.captures, position, {}, &Capture::first_sample);
    const Capture& capture = *std::prev(next);
    std::uint64_t end = position + samples.size() / input_.stride();
    end = next != input_.captures.end() ? std::min(end, next->first_sample) : end;
    const Recording& recording = stored_.first;
    end = std::min(end, recording.next_overflow(position));
    if (capture.first_sample == position || recording.next_overflow(position - 1) == position) {
        end_run();
    }
    if (!holds_span(input_, capture.center, options_.band.value())) {
        const std::uint64_t count = divide_up(end, decimation_) - made_;
        ready_.resize(ready_.size() + count * input_.channels);
        made_ += count;
        return end - position;
    }
    if (!is_running_ && position % decimation_ != 0) {
        return std::min(end, round_up(position, decimation_)) - position;
    }
    if (tuners_.empty() || options_.center != capture.center.value_or(0)) {
        options_.center = capture.center.value_or(0);
        tuners_.clear();
        while (tuners_.size() < input_.channels) {
            tuners_.emplace_back(device_, options_);
        }
    }
    is_running_ = true;
    tune(samples.first((end - position) * input_.stride()));
    return end - position;
}

void TunedStream::tune(std::span<const std::byte> samples) {
    const std::size_t start = ready_.size();
    const std::size_t channels = tuners_.size();
    for (std::size_t channel = 0; channel < channels; ++channel) {
        Tuner& tuner = tuners_[channel];
        const std::span tuned = outputs_.from(
            tuner.max_outputs(samples.size() / input_.stride()), [&](const View<Sample>& room) {
                return samples.empty() ? tuner.flush(room)
                                       : tuner.push(feed_.on_device(samples, channel), room);
            });
        ready_.resize(start + tuned.size() * channels);
        for (std::size_t index = 0; index < tuned.size(); ++index) {
            ready_[start + index * channels + channel] = tuned[index];
        }
    }
    made_ += (ready_.size() - start) / channels;
}

void TunedStream::end_run() {
    if (std::exchange(is_running_, false)) {
        tune({});
    }
}

}  // namespace twiddle::detail
