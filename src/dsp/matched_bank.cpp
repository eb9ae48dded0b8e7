#include "dsp/matched_bank.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/sizes.hpp"
#include "dsp/catalog.hpp"
#include "dsp/forms.hpp"
#include "dsp/overlap_save.hpp"

namespace twiddle::detail {
namespace {

/// Each template's conjugate spectrum, at a scale that gives white noise a power near its own.
Taps conjugate_responses(const Table& templates, std::size_t length, std::size_t size) {
    Taps responses;
    for (std::span rest = templates.values(); !rest.empty(); rest = rest.subspan(length)) {
        Taps row{rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(length)};
        const double largest =
            std::abs(std::ranges::max(row, {}, [](auto value) { return std::abs(value); }));
        double energy = 0;
        for (std::complex<double>& value : row) {
            value /= largest;
            energy += std::norm(value);
        }
        for (const std::complex<double> bin : frequency_response(std::move(row), size)) {
            responses.push_back(std::conj(bin) / std::sqrt(energy));
        }
    }
    return responses;
}

}  // namespace

MatchedBank::MatchedBank(const pipeline::Target& target, const Table& templates,
                         const CorrelatorOptions& options)
    : target_(target),
      options_(options),
      templates_(templates.shape().rank() == 2 ? templates.shape()[0] : 1),
      length_(templates.shape().extents().back()),
      shifts_(options.doppler.count()),
      framing_(options.integrate ? pipeline::Framing{2 * length_ - 1, length_}
                                 : overlap_save_framing(length_)),
      fft_size_(std::bit_ceil(std::max<std::size_t>(framing_.size, 2))),
      responses_(conjugate_responses(templates, length_, fft_size_)),
      spectra_(target.backend, target.queue) {
    // The CPU keeps the spectra in its cache, and a GPU needs enough to repay its launches.
    const std::size_t values = target.backend.is_gpu()
                                   ? std::size_t{1} << 24
                                   : (std::size_t{1} << 17) * target.pool->size();
    batch_ = std::clamp<std::size_t>(values / (shifts_ * fft_size_), 1,
                                     stages::Divisor::largest / (shifts_ * templates_));
    if (templates_ > 1) {
        pipeline::List list{{fft_size_, fft_size_}, {Format::cf32}};
        list.use_tracks(templates_);
        search_ = std::make_unique<pipeline::Runner>(search(std::move(list)), target, dsp_catalog);
        responses_ = {};
    }
    set_gain(1);
}

pipeline::List MatchedBank::transform(double gain) const {
    Corrections corrections = options_.corrections;
    corrections.full_scale = options_.format.is_float() ? std::optional{1 / gain} : std::nullopt;
    pipeline::List list{framing_, {options_.format, corrections, 1, true}};
    list.use_tracks(shifts_);
    if (const DopplerRange& range = options_.doppler; shifts_ > 1 || range.low != 0) {
        const auto step_of = [&](long double hertz) {
            return pipeline::phase_of(-hertz / options_.sample_rate);
        };
        list.then(stages::Mix{0, step_of(range.low), step_of(shifts_ > 1 ? range.step : 0)});
    }
    if (fft_size_ != framing_.size) {
        list.then(stages::Pad{static_cast<int>(framing_.size), static_cast<int>(fft_size_)});
    }
    list.then(stages::Fft{});
    return list;
}

pipeline::List MatchedBank::search(pipeline::List list) const {
    list.multiply(responses_, templates_).then(stages::Ifft{}).then(stages::Power{});
    if (options_.integrate) {
        list.then(stages::Crop{0, static_cast<int>(length_)});
        list.into(stages::Accumulate<float>{.every = stages::Divisor{stages::Divisor::largest},
                                            .pitches = {length_}});
    } else {
        const bool has_cells = options_.threshold || options_.keep_map;
        list.into(stages::Cells{.hop = static_cast<unsigned>(framing_.hop),
                                .templates = stages::Divisor{templates_},
                                .cell_shift = has_cells ? 0 : stages::Cells::one_cell});
    }
    return list;
}

void MatchedBank::set_gain(double gain) {
    target_.queue.wait();
    pipeline::List list = transform(gain);
    if (templates_ == 1) {
        search_ = std::make_unique<pipeline::Runner>(search(std::move(list)), target_, dsp_catalog);
        return;
    }
    list.into(stages::Store<stages::Value>{fft_size_, 0, static_cast<int>(fft_size_)});
    transform_ = std::make_unique<pipeline::Runner>(std::move(list), target_, dsp_catalog);
}

void MatchedBank::run(const pipeline::StoredPiece& piece, pipeline::Frames frames) {
    pipeline::StoredPiece& input = search_->get<stages::Samples>().piece;
    std::size_t tracks = shifts_ * templates_;
    if (transform_) {
        const std::size_t values = frames.count * fft_size_;
        const auto begin = static_cast<std::int64_t>(frames.first * fft_size_);
        spectra_.reserve(shifts_ * values * sizeof(stages::Value));
        auto& store = transform_->get<stages::Store<stages::Value>>();
        store.piece = {reinterpret_cast<stages::Value*>(spectra_.use()), begin,
                       begin + static_cast<std::int64_t>(values)};
        store.pitches = {values};
        transform_->get<stages::Samples>().piece = piece;
        transform_->run(frames, shifts_);

        input = {spectra_.use(), 0, static_cast<std::int64_t>(values), values};
        frames.first = 0;
        if (!options_.integrate) {
            sink<stages::Cells>().frames = stages::Divisor{frames.count};
            input.pitch = fft_size_;
            tracks *= std::exchange(frames.count, 1);
        }
    } else {
        input = piece;
    }
    if (options_.integrate) {
        sink<stages::Accumulate<float>>().first_frame = frames.first;
    } else {
        sink<stages::Cells>().first_frame = frames.first;
    }
    search_->run(frames, tracks);
}

}  // namespace twiddle::detail
