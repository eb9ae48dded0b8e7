// A frame is the window of one output, so one starts at every sample.
#include "dsp/resampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/sizes.hpp"
#include "dsp/loops.hpp"

namespace twiddle::detail {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr std::uint64_t largest_term = std::uint64_t{1} << 40;

RateStep::Geometry geometry_of(std::size_t width, const Format& format) {
    // A few zeros cost the CPU less than the terms that would be left after its vectors.
    const std::size_t block = 16 / format.components();
    width = 2 * width > block ? round_up(width, block) : width;
    return {{width, 1},
            static_cast<std::int64_t>(width) - 1,
            format.sample_bytes(),
            format.sample_bytes()};
}

/// A row for each phase, in the order of the window's samples.
template <class Real, int Parts>
Memory upload_weights(Backend& backend, std::span<const double> taps, std::size_t phases,
                      std::size_t width) {
    const auto copies =
        static_cast<std::size_t>(Interpolate<Real, Parts>::copies(backend.is_gpu()));
    std::vector<Real> weights;
    weights.reserve((phases + 1) * width * copies);
    for (std::size_t index = 0; index < (phases + 1) * width; ++index) {
        const std::size_t tap = index / width + (width - 1 - index % width) * phases;
        weights.insert(weights.end(), copies, tap < taps.size() ? static_cast<Real>(taps[tap]) : 0);
    }
    return upload_table(backend, weights);
}

/// Calls `visit.template operator()<Real, Parts>()` for a format of floats or doubles.
template <class Visit>
auto visit_type(const Format& format, const Visit& visit) {
    if (format.component == Component::f64) {
        return format.is_complex ? visit.template operator()<double, 2>()
                                 : visit.template operator()<double, 1>();
    }
    return format.is_complex ? visit.template operator()<float, 2>()
                             : visit.template operator()<float, 1>();
}

}  // namespace

std::uint64_t Ratio::outputs_before(std::uint64_t sample) const {
    const Wide time = Wide{sample} * up;
    return time <= first ? 0 : static_cast<std::uint64_t>((time - first + down - 1) / down);
}

Ratio nearest_ratio(double input_rate, double output_rate) {
    const long double wanted = static_cast<long double>(input_rate) / output_rate;
    Ratio ratio{0, 1};
    Ratio before{1, 0};
    // Euclid's algorithm, in which the remainders of doubles are exact.
    for (double larger = input_rate, smaller = output_rate; smaller != 0;) {
        const double rest = std::fmod(larger, smaller);
        const double whole = std::round((larger - rest) / smaller);
        if (whole * static_cast<double>(std::max(ratio.up, ratio.down)) > largest_term / 2.0) {
            break;
        }
        const auto times = static_cast<std::uint64_t>(whole);
        before =
            std::exchange(ratio, {times * ratio.up + before.up, times * ratio.down + before.down});
        larger = std::exchange(smaller, rest);
        // What is left is the rounding of the rates themselves.
        if (std::abs(ratio.down - wanted * ratio.up) <= 0x1p-52L * ratio.down) {
            break;
        }
    }
    return ratio;
}

Resampler::Resampler(const pipeline::Target& target, const Format& format, const Ratio& ratio,
                     std::span<const double> taps, std::size_t phases)
    : RateStep(geometry_of(divide_up(taps.size(), phases), format)),
      target_(target),
      format_(format),
      ratio_(ratio),
      phases_(phases),
      weights_(visit_type(format, [&]<class Real, int Parts> {
          return upload_weights<Real, Parts>(target.backend, taps, phases, geometry.framing.size);
      })) {}

void Resampler::run_rows(const pipeline::StoredPiece& piece, std::size_t rows, std::uint64_t first,
                         std::uint64_t last, std::byte* output) {
    visit_type(format_, [&]<class Real, int Parts> {
        run_as<Real, Parts>(piece, rows, first, last, output);
    });
}

template <class Real, int Parts>
void Resampler::run_as(const pipeline::StoredPiece& piece, std::size_t rows, std::uint64_t first,
                       std::uint64_t last, std::byte* output) {
    // This keeps a launch to some milliseconds, and an output's place within 64 bits.
    constexpr std::size_t most_terms = std::size_t{1} << 33;
    const std::size_t width = geometry.framing.size;
    const std::size_t most =
        std::clamp<std::size_t>(most_terms / width / rows, 1, (std::size_t{1} << 62) / ratio_.up);
    for (std::uint64_t next = first; next < last; next += most) {
        const Wide time = ratio_.first + Wide{next} * ratio_.down;
        const std::size_t count = std::min(most, last - next);
        run_loop(target_,
                 Interpolate<Real, Parts>{
                     .samples = reinterpret_cast<const Real*>(piece.data),
                     .length = piece.end - piece.begin,
                     .start = static_cast<std::int64_t>(time / ratio_.up) - piece.begin,
                     .remainder = static_cast<std::uint64_t>(time % ratio_.up),
                     .up = ratio_.up,
                     .whole_step = ratio_.down / ratio_.up,
                     .part_step = ratio_.down % ratio_.up,
                     .weights = as<Real>(weights_),
                     .width = static_cast<std::int64_t>(width),
                     .phases_per_part = phases_ == ratio_.up ? 0
                                                             : static_cast<double>(phases_) /
                                                                   static_cast<double>(ratio_.up),
                     .outputs = reinterpret_cast<Real*>(output) + (next - first) * Parts,
                     .count = count,
                     .pitch = last - first},
                 rows * count, width);
    }
}

}  // namespace twiddle::detail
