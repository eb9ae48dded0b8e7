#include "modem/packets/format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::packets {
namespace {

using modem::long_periods;

constexpr std::uint32_t preamble_seed = 1;
constexpr std::uint32_t training_seed = 2;

OfdmLayout with_pilots(const OfdmLayout& layout) {
    layout.validate();
    const std::size_t count = layout.data.size();
    if (!layout.pilots.empty() || count < 2) {
        return layout;
    }
    // An even number keeps them off the middle, where a radio has its DC.
    const std::size_t pilots = count < 8    ? 1
                               : count < 16 ? 2
                                            : 2 * std::clamp<std::size_t>(count / 32, 2, 64);
    std::vector<int> sorted = layout.data;
    std::ranges::sort(sorted);
    std::vector<int> chosen;
    for (std::size_t index = 0; index < pilots; ++index) {
        chosen.push_back(sorted[pilots == 1 ? 0 : (2 * index + 1) * count / (2 * pilots)]);
    }
    OfdmLayout result = layout.with_pilots(chosen);
    result.pilot_signs = OfdmLayout::wifi().pilot_signs;
    return result;
}

/// The gain that gives the layout's symbols their RMS.
double amplitude_of(const OfdmLayout& layout) {
    auto power = static_cast<double>(layout.data.size());
    for (const Pilot& pilot : layout.pilots) {
        power += std::norm(pilot.value);
    }
    return rms * std::sqrt(static_cast<double>(layout.fft_size) / power);
}

/// The bins of a transform of this length that are nearest to a used carrier, but for DC.
std::vector<std::size_t> used_bins(const modem::UsedCarriers& carriers, std::size_t length) {
    const std::size_t size = carriers.fft_size;
    std::vector<bool> is_used(size);
    for (const float number : std::span{carriers.numbers}.first(carriers.count)) {
        is_used[static_cast<std::size_t>(number + static_cast<float>(size)) % size] = true;
    }
    std::vector<std::size_t> bins;
    for (std::size_t bin = 1; bin < length; ++bin) {
        if (is_used[(bin * size + length / 2) / length % size]) {
            bins.push_back(bin);
        }
    }
    return bins;
}

/// The short training takes every fourth bin. The long one needs the others, to differ from it.
bool suffices(std::span<const std::size_t> bins) {
    std::array<std::size_t, long_periods> counts{};
    std::ranges::for_each(bins, [&](std::size_t bin) { ++counts[bin % long_periods]; });
    return std::ranges::min(counts) >= 10;
}

/// The samples of random QPSK on some bins.
std::vector<Sample> training_on(std::span<const std::size_t> bins, std::size_t length,
                                std::mt19937& random) {
    const std::vector<std::complex<double>> points = Constellation{}.points();
    const double scale = rms * static_cast<double>(length) / std::sqrt(bins.size());
    std::vector<Sample> values(length);
    for (const std::size_t bin : bins) {
        values[bin] = Sample{scale * points[random() % points.size()]};
    }
    const Device cpu = Device::cpu(1);
    Fft<float>{cpu, {.shape = {length}}}.inverse(cpu.wrap(values.data(), {length}));
    return values;
}

[[noreturn]] void refuse_layout() {
    throw ArgumentError(detail::concat("this layout's preamble and header would pass a packet's ",
                                       PacketOptions::max_samples,
                                       " samples; use a smaller FFT, or more of its carriers"));
}

std::vector<Sample> make_preamble(const modem::UsedCarriers& carriers) {
    std::size_t length = std::max<std::size_t>(std::bit_floor(carriers.fft_size), 64);
    std::vector<std::size_t> bins = used_bins(carriers, length);
    for (; !suffices(bins); bins = used_bins(carriers, length *= 2)) {
        if (length >= OfdmLayout::max_fft_size) {
            refuse_layout();
        }
    }
    std::mt19937 random{preamble_seed};
    const std::vector<Sample> long_symbol = training_on(bins, length, random);
    std::erase_if(bins, [](std::size_t bin) { return bin % long_periods != 0; });
    const std::vector<Sample> short_symbol = training_on(bins, length, random);
    const std::size_t period = length / long_periods;
    std::vector<Sample> samples(modem::preamble_periods * period);
    for (std::size_t index = 0; index < samples.size(); ++index) {
        samples[index] =
            (index < modem::short_periods * period ? short_symbol : long_symbol)[index % length];
    }
    return samples;
}

}  // namespace

Format::Format(const OfdmLayout& layout)
    : layout_(with_pilots(layout)),
      carriers_(layout_, amplitude_of(layout_)),
      training_prefix_(std::ranges::max(layout_.prefixes)),
      preamble_(make_preamble(carriers_)),
      training_bytes_(detail::divide_up(2 * training_symbols * carriers_.count, 8)),
      training_points_(training_symbols * carriers_.count) {
    if (samples_for(1) > PacketOptions::max_samples) {
        refuse_layout();
    }
    std::mt19937 random{training_seed};
    std::ranges::generate(training_bytes_, [&] { return static_cast<std::uint8_t>(random()); });
    const std::vector<std::complex<double>> points = Constellation{}.points();
    for (std::size_t index = 0; index < training_points_.size(); ++index) {
        training_points_[index] = Sample{points[training_bytes_[index / 4] >> index % 4 * 2 & 3]};
    }
    for (const Pilot& pilot : layout_.pilots) {
        pilots_[0].push_back(pilot.value);
        pilots_[1].push_back(-pilot.value);
    }
}

std::span<const Sample> Format::long_symbol() const {
    return preamble().last(preamble_.size() / modem::preamble_periods * long_periods);
}

OfdmLayout Format::training_layout() const {
    OfdmLayout training = carriers_.all_as_data();
    training.prefixes = {training_prefix_};
    return training;
}

modem::Interleaver Format::interleaver(const Constellation& constellation, CodeRate rate) const {
    // A step of the golden section keeps any few neighbours far apart. Each also takes the next bit
    // of its point, so that strong and weak bits alternate.
    const std::size_t count = carriers_.data;
    const std::size_t bits = constellation.bits();
    std::size_t step = count * 382 / 1000;
    while (std::gcd(step, count) != 1) {
        ++step;
    }
    return {rate, count * bits, [&](std::size_t bit) {
                return bit * step % count * bits + (bit / count + bit % count) % bits;
            }};
}

std::size_t Format::symbols_for(std::size_t bytes, const Constellation& constellation,
                                CodeRate rate) const {
    return detail::divide_up(modem::sent_bits(rate, field_bits(bytes)),
                             carriers_.data * constellation.bits());
}

std::size_t Format::header_start() const {
    return preamble_.size() + training_symbols * (training_prefix_ + layout_.fft_size);
}

std::uint64_t Format::samples_for(std::size_t data_symbols) const {
    return header_start() + layout_.samples_for(header_symbols() + data_symbols);
}

std::vector<modem::SymbolPlace> Format::training_places() const {
    std::vector<modem::SymbolPlace> result;
    for (std::size_t symbol = 0; symbol < training_symbols; ++symbol) {
        const std::size_t start = preamble_.size() + symbol * (training_prefix_ + layout_.fft_size);
        result.push_back(
            {static_cast<std::int64_t>(start + training_prefix_),
             std::span{training_points_}.subspan(symbol * carriers_.count, carriers_.count)});
    }
    return result;
}

std::vector<modem::SymbolPlace> Format::places(std::size_t first, std::size_t count) const {
    std::vector<modem::SymbolPlace> result;
    std::uint64_t sample = header_start() + layout_.samples_for(first);
    for (std::size_t symbol = first; symbol < first + count; ++symbol, sample += layout_.fft_size) {
        sample += layout_.prefixes[symbol % layout_.prefixes.size()];
        const int sign = layout_.pilot_signs[symbol % layout_.pilot_signs.size()];
        result.push_back({static_cast<std::int64_t>(sample), pilots_[sign > 0 ? 0 : 1]});
    }
    return result;
}

}  // namespace twiddle::packets
