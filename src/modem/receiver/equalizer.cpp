#include "modem/receiver/equalizer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace twiddle::modem {
namespace {

using std::numbers::pi;

constexpr std::size_t state_rows = 9;
/// On the scale where the samples have a power of 1.
constexpr double least_noise = 1e-9;

template <class Float>
CarrierArrays<Float> rows_of(const UsedCarriers& carriers, Float* state) {
    const std::size_t padded = carriers.numbers.size();
    const auto row = [&](std::size_t index) { return state + index * padded; };
    return {carriers.count, padded, carriers.numbers.data(), {row(0), row(1)}, row(2),
            row(3),         row(4), {row(5), row(6)},        row(7),           row(8)};
}

template <class Float>
Sample get(Parts<Float> parts, std::size_t index) {
    return {parts.re[index], parts.im[index]};
}

void set(Parts<float> parts, std::size_t index, Sample value) {
    parts.re[index] = value.real();
    parts.im[index] = value.imag();
}

Parts<const float> values_of(const Symbols& symbols, std::size_t symbol, std::size_t padded) {
    return {&symbols.values[2 * symbol * padded], &symbols.values[(2 * symbol + 1) * padded]};
}

Sample inverse(Sample gain) {
    return std::conj(gain) / (std::norm(gain) + 1e-20F);
}

/// The ratio of a level's power to the noise at which decisions show half of an error. A point with
/// fewer neighbours is mistaken less often.
float knee_of(const Alphabet* alphabet) {
    constexpr float never = 1e18F;
    return alphabet == nullptr ? never : alphabet->bits == 1 ? 0.5F : alphabet->bits == 2 ? 1 : 2;
}

}  // namespace

Equalizer::Equalizer(const UsedCarriers& carriers, const Preamble& preamble, double clock_offset)
    : carriers_(&carriers), state_(state_rows * carriers.numbers.size()) {
    constexpr double preamble_points = 16;  // that its measure of the noise counts for
    constexpr double usual_clock_offset = 50e-6;
    const auto size = static_cast<double>(carriers.fft_size);
    noise_ = {preamble_points * preamble.noise, preamble_points};
    phase_.rate_variance = preamble.offset_variance * size * size + 1e-4;
    delay_.rate = clock_offset * size;
    delay_.rate_variance = std::pow(usual_clock_offset * size, 2);
}

CarrierArrays<float> Equalizer::arrays() {
    return rows_of(*carriers_, state_.data());
}

CarrierArrays<const float> Equalizer::arrays() const {
    return rows_of(*carriers_, state_.data());
}

void Equalizer::start(const Sample* received, std::int64_t time, std::span<const Sample> known) {
    const CarrierArrays<float> carriers = arrays();
    for (std::size_t index = 0; index < carriers.count; ++index) {
        set(carriers.gain, index, received[index] * inverse(known[index]));
        carriers.energy[index] = std::norm(known[index]);
        carriers.weight[index] = static_cast<float>(1 / noise_.value());
    }
    first_time_ = time_ = time;
}

void Equalizer::assume(const Preamble& preamble, int back_off) {
    const CarrierArrays<float> carriers = arrays();
    for (std::size_t index = 0; index < carriers.count; ++index) {
        const double turn =
            -2 * pi * carriers.numbers[index] / static_cast<double>(carriers_->fft_size);
        std::complex<double> gain;
        for (int delay = back_off; const Sample tap : preamble.known_response) {
            gain += std::complex<double>{tap} * std::polar(1.0, turn * delay++);
        }
        set(carriers.gain, index, Sample{gain * carriers_->amplitude * preamble.scale});
        carriers.energy[index] = 1e9;
    }
}

double Equalizer::follow_pilots(Parts<float> values, std::span<const Sample> known) {
    const CarrierArrays<float> carriers = arrays();
    Sample correlation;
    float information = 0;
    for (std::size_t index = carriers.count - known.size(); const Sample point : known) {
        set(carriers.point, index, point);
        const Sample expected = get(carriers.gain, index) * point;
        correlation += carriers.weight[index] * get(values, index) * std::conj(expected);
        information += carriers.weight[index] * std::norm(expected);
        ++index;
    }
    const double error = std::arg(correlation);
    const double variance = 1 / (2.0 * information);
    // An error of over three standard deviations shows an oscillator that is worse than was
    // thought.
    if (const double excess = error * error - 9 * (phase_.value_variance + variance); excess > 0) {
        phase_.value_variance += excess;
        phase_jitter_ += excess / 4;
    }
    return KalmanFilter{phase_}.correct(error, variance);
}

PhaseRamp Equalizer::correct(const RampSums& sums, double turned) {
    const double per_sample = -2 * pi / static_cast<double>(carriers_->fft_size);
    // The slope is measured about the carriers' centre of weight, where the phase does not matter.
    const double center = sums.weight[1] / sums.weight[0];
    const double spread = sums.weight[2] - center * sums.weight[1];
    double slope = 0;
    if (spread > 1e-4 * sums.weight[2]) {
        slope = per_sample *
                delay_.correct((sums.error[1] - center * sums.error[0]) / spread / per_sample,
                               1 / (2 * spread * per_sample * per_sample));
    }
    const double error = turned + sums.error[0] / sums.weight[0] - slope * center;
    const double phase = phase_.correct(error, 1 / (2.0 * sums.weight[0])) - turned;
    return {static_cast<float>(std::clamp(phase, -1.0, 1.0)),
            static_cast<float>(std::isfinite(slope) ? slope : 0)};
}

void Equalizer::measure_noise(std::size_t known) {
    const CarrierArrays<float> carriers = arrays();
    const double noise = noise_.value();
    for (std::size_t index = carriers.count - known; index < carriers.count; ++index) {
        const double share = std::fmin(carriers.weight[index] * noise, 1);
        noise_.sum += share * std::fmax(carriers.error[index], least_noise);
        noise_.count += share;
        known_error_.sum += carriers.error[index];
    }
    known_error_.count += static_cast<double>(known);
}

void Equalizer::track(const Sample* received, std::int64_t time, std::int64_t shift,
                      std::span<const Sample> known, const Alphabet* alphabet, Symbols& symbols) {
    static const Alphabet any_alphabet{Constellation{}};
    const auto size = static_cast<double>(carriers_->fft_size);
    const double elapsed = static_cast<double>(time - std::exchange(time_, time)) / size;
    // A good oscillator's phase wanders by a degree or two in a symbol.
    phase_.advance(elapsed, 6e-4 + (phase_jitter_ *= 0.97));
    delay_.advance(elapsed, 1e-7);

    const CarrierArrays<float> carriers = arrays();
    float* const row = &symbols.values[2 * symbols.count++ * carriers.padded];
    const Parts<float> values{row, row + carriers.padded};
    const double turns = std::floor(phase_.value / (2 * pi));
    const double late = std::clamp(delay_.value - static_cast<double>(shift), -64.0, 64.0);
    loops_.remove_ramp(carriers, received,
                       {static_cast<float>(phase_.value - 2 * pi * turns),
                        static_cast<float>(-2 * pi * late / size)},
                       values);
    // The pilots bring the phase near enough for decisions, and all the carriers then measure it.
    const double turned = follow_pilots(values, known);
    const RampSums sums =
        loops_.decide(carriers, values, std::polar(1.0F, static_cast<float>(-turned)),
                      alphabet != nullptr ? *alphabet : any_alphabet, carriers.count - known.size(),
                      knee_of(alphabet));
    // A carrier's own noise counts only if it is two standard deviations over that of the rest.
    const auto count = static_cast<float>(++symbols_);
    const ErrorSums errors =
        loops_.learn(carriers, values, correct(sums, turned), carriers_->data,
                     1 / (count + 2 * std::sqrt(count) + 2), static_cast<float>(noise_.value()));
    measure_noise(known.size());
    if (alphabet != nullptr) {
        data_error_.sum += errors.error;
        data_error_.count += errors.power;
    }
}

void Equalizer::smooth() {
    const CarrierArrays<float> carriers = arrays();
    const auto gain = [&](std::size_t index) { return get(carriers.gain, index); };
    // The channel's mean delay turns each gain from the last by one angle.
    Sample turn;
    for (const auto& [below, middle, above] : carriers_->neighbors) {
        turn += gain(above) * std::conj(gain(middle)) + gain(middle) * std::conj(gain(below));
    }
    turn = std::polar(1.0F, std::arg(turn));
    std::vector<Sample> differences;
    differences.reserve(carriers_->neighbors.size());
    double from_noise = 0;
    double in_all = 0;
    for (const auto& [below, middle, above] : carriers_->neighbors) {
        differences.push_back((gain(below) * turn + gain(above) * std::conj(turn)) / 2.0F -
                              gain(middle));
        from_noise += noise_.value() / carriers.energy[middle];
        in_all += std::norm(differences.back());
    }
    // This share gives the least expected error, by Stein's estimate. A flat channel gives 2 / 3.
    const auto share = static_cast<float>(std::fmin(from_noise / in_all, 2.0 / 3));
    for (std::size_t index = 0; index < differences.size(); ++index) {
        const std::size_t middle = carriers_->neighbors[index].middle;
        set(carriers.gain, middle, gain(middle) + share * differences[index]);
        carriers.energy[middle] /= 1 - share;
    }
}

float Equalizer::carrier_snr(std::size_t carrier) const {
    return std::norm(get(arrays().gain, carrier)) * arrays().weight[carrier];
}

std::vector<std::int16_t> Equalizer::soft_bits(const Symbols& symbols, const Alphabet& alphabet,
                                               const Interleaver& interleaver) const {
    // It makes the margin of a clean, weakest bit 64, which leaves room for strong ones.
    constexpr float soft_scale = 16;
    const CarrierArrays<const float> carriers = arrays();
    const std::size_t padded = carriers.padded;
    const std::size_t data = carriers_->data;
    std::vector<float> factors(3 * padded);
    const Parts<float> to_levels{factors.data(), &factors[padded]};
    const std::span strengths{&factors[2 * padded], data};
    float total = 0;
    for (std::size_t index = 0; index < data; ++index) {
        set(to_levels, index,
            inverse(get(carriers.gain, index) * Sample{alphabet.unit.re, alphabet.unit.im}));
        total += strengths[index] = carrier_snr(index);
    }
    const float scale = soft_scale * static_cast<float>(data) / total;
    std::ranges::for_each(strengths, [&](float& strength) { strength *= scale; });

    const auto bits = static_cast<std::size_t>(alphabet.bits);
    std::vector<std::int16_t> rows(bits * padded);
    std::vector<std::int16_t> soft(2 * interleaver.data_bits_for(symbols.count));
    for (std::size_t symbol = 0; symbol < symbols.count; ++symbol) {
        loops_.soften(alphabet, padded, values_of(symbols, symbol, padded),
                      {to_levels.re, to_levels.im}, strengths.data(), rows.data());
        const std::uint32_t* const places = interleaver.places(symbol).data();
        std::int16_t* const target = &soft[interleaver.first(symbol)];
        for (std::size_t bit = 0; bit < bits; ++bit) {
            const std::int16_t* const row = &rows[bit * padded];
            _Pragma("GCC unroll 4") for (std::size_t index = 0; index < data; ++index) {
                target[places[index * bits + bit]] = row[index];
            }
        }
    }
    return soft;
}

std::vector<Sample> Equalizer::points(const Symbols& symbols, std::size_t symbol) const {
    const CarrierArrays<const float> carriers = arrays();
    const Parts<const float> values = values_of(symbols, symbol, carriers.padded);
    std::vector<Sample> result(carriers_->data);
    for (std::size_t index = 0; index < result.size(); ++index) {
        result[index] = get(values, index) * inverse(get(carriers.gain, index));
    }
    return result;
}

double Equalizer::delay_at(std::int64_t time) const {
    return delay_.value + clock_offset() * static_cast<double>(time - time_);
}

double Equalizer::clock_offset() const {
    return delay_.rate / static_cast<double>(carriers_->fft_size);
}

double Equalizer::frequency_error() const {
    return time_ > first_time_ ? phase_.value / static_cast<double>(time_ - first_time_) : 0;
}

double Equalizer::snr() const {
    const CarrierArrays<const float> carriers = arrays();
    const double noise = std::fmax(known_error_.value(), least_noise);
    double power = 0;
    for (std::size_t index = 0; index < carriers.count; ++index) {
        power += std::norm(get(carriers.gain, index)) - noise / carriers.energy[index];
    }
    return std::fmin(std::fmax(power / static_cast<double>(carriers_->fft_size) / noise, 1e-3),
                     1e10);
}

double Equalizer::evm() const {
    constexpr double worst = 10;
    return std::fmin(std::sqrt(data_error_.value()), worst);
}

}  // namespace twiddle::modem
