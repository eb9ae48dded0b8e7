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
               .center = input_.format.is_complex ? (span.low + span.high) / 2 : span.low,
               .band = span,
               .output_rate = input_.sample_rate.value() / static_cast<double>(decimation),
               .stream = device.is_gpu() ? options.stream : nullptr},
      margin_(divide_up(options_.reach(), decimation)),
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
    std::uint64_t count = 0;
    for (auto capture = input_.captures.begin(); capture != input_.captures.end(); ++capture) {
        const std::uint64_t length = input_.samples.value_or(UINT64_MAX / 2);
        const std::uint64_t end = std::min(
            capture + 1 != input_.captures.end() ? capture[1].first_sample : length, length);
        if (holds_span(input_, capture->center, span)) {
            tuned.captures.push_back({count, (span.low + span.high) / 2});
            const std::uint64_t all =
                divide_up(end - std::min(end, capture->first_sample), decimation_);
            count += all - std::min(all, 2 * margin_);
        }
    }
    tuned.samples = input_.samples ? std::optional{count} : std::nullopt;
    return tuned;
}

std::vector<Overflow> TunedStream::overflows(std::size_t first) const {
    const std::scoped_lock lock{mutex_};
    const std::span rest = std::span{overflows_}.subspan(std::min(first, overflows_.size()));
    return {rest.begin(), rest.end()};
}

std::uint64_t TunedStream::input_sample(std::uint64_t sample) const {
    const std::scoped_lock lock{mutex_};
    const auto after = starts_.upper_bound(sample);
    if (after == starts_.begin()) {
        return sample * decimation_;
    }
    const auto [start, in_input] = *std::prev(after);
    return in_input + (sample - start) * decimation_;
}

std::optional<std::size_t> TunedStream::read_next(std::span<std::byte> bytes,
                                                  std::chrono::milliseconds timeout) {
    const auto settled = [this] {
        return std::as_bytes(
            std::span{ready_}.first(ready_.size() - held_back() * input_.channels));
    };
    if (given_ == settled().size()) {
        if (has_ended_) {
            return std::nullopt;
        }
        ready_.erase(ready_.begin(),
                     ready_.begin() + static_cast<std::ptrdiff_t>(given_ / sizeof(Sample)));
        given_ = 0;
        read_input(bytes.size() / sizeof(Sample) / input_.channels + 1, timeout);
    }
    const std::span rest = settled().subspan(given_);
    const std::size_t count = std::min(rest.size(), bytes.size());
    std::ranges::copy(rest.first(count), bytes.begin());
    given_ += count;
    return count;
}

void TunedStream::read_input(std::size_t wanted, std::chrono::milliseconds timeout) {
    const std::size_t stride = input_.stride();
    const std::size_t room = std::min(wanted * decimation_ * stride, piece_.size());
    const auto count =
        stored_.first.read_next(std::span{piece_}.first(room).subspan(held_), timeout);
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

std::size_t TunedStream::take(std::span<const std::byte> samples) {
    const std::uint64_t position = position_;
    const Recording& recording = stored_.first;
    const auto next =
        std::ranges::upper_bound(input_.captures, position, {}, &Capture::first_sample);
    const Capture& capture = *std::prev(next);
    const std::uint64_t end =
        std::min({position + samples.size() / input_.stride(), recording.next_overflow(position),
                  next != input_.captures.end() ? next->first_sample : UINT64_MAX});
    if (capture.first_sample == position || recording.next_overflow(position - 1) == position) {
        end_run();
        if (holds_span(input_, capture.center, options_.band.value())) {
            begin_run(capture.center.value_or(0));
        }
    }
    if (is_running_) {
        tune(samples.first((end - position) * input_.stride()));
    }
    return end - position;
}

void TunedStream::begin_run(double center) {
    if (tuners_.empty() || options_.center != center) {
        options_.center = center;
        tuners_.clear();
        while (tuners_.size() < input_.channels) {
            tuners_.emplace_back(device_, options_);
        }
    }
    is_running_ = true;
    in_run_ = 0;
    const std::scoped_lock lock{mutex_};
    starts_[kept_] = position_ + transient();
    for (const Overflow& overflow : stored_.first.overflows(overflows_.size())) {
        if (overflow.sample <= position_) {
            overflows_.push_back({kept_, overflow.seconds});
        }
    }
}

void TunedStream::tune(std::span<const std::byte> samples) {
    const std::size_t start = ready_.size();
    const std::size_t channels = tuners_.size();
    std::size_t count = 0;
    for (std::size_t channel = 0; channel < channels; ++channel) {
        Tuner& tuner = tuners_[channel];
        std::span tuned = outputs_.from(
            tuner.max_outputs(samples.size() / input_.stride()), [&](const View<Sample>& room) {
                return samples.empty() ? tuner.flush(room)
                                       : tuner.push(feed_.on_device(samples, channel), room);
            });
        count = tuned.size();
        tuned = tuned.subspan(std::min(margin_ - std::min(margin_, in_run_), count));
        ready_.resize(start + tuned.size() * channels);
        for (std::size_t index = 0; index < tuned.size(); ++index) {
            ready_[start + index * channels + channel] = tuned[index];
        }
    }
    in_run_ += count;
    kept_ += (ready_.size() - start) / channels;
}

std::size_t TunedStream::held_back() const {
    return is_running_ ? std::min(margin_, in_run_ - std::min(in_run_, margin_)) : 0;
}

void TunedStream::end_run() {
    if (is_running_) {
        tune({});
        kept_ -= held_back();
        ready_.resize(ready_.size() - held_back() * input_.channels);
        is_running_ = false;
    }
}

}  // namespace twiddle::detail
