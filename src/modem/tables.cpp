#include "modem/tables.hpp"

#include <algorithm>
#include <cmath>

#include "core/sizes.hpp"

#include "twiddle/constellation.hpp"

namespace twiddle::modem {
namespace {

std::complex<double> point_unit(const Alphabet& alphabet) {
    return {alphabet.unit.re, alphabet.unit.im};
}

std::vector<Value> transmitted_points(const OfdmLayout& layout, const Constellation& constellation,
                                      double scale) {
    std::vector<Value> points(max_labels + 2 * layout.fft_size);
    const auto prepared = [&](std::complex<double> point) { return to_value(point * scale); };
    std::ranges::transform(constellation.points(), points.begin(), prepared);
    for (const Pilot& pilot : layout.pilots) {
        const std::size_t index = max_labels + layout.bin_of(pilot.carrier);
        points[index] = prepared(pilot.value);
        points[index + layout.fft_size] = prepared(-pilot.value);
    }
    return points;
}

}  // namespace

DeviceTables::DeviceTables(detail::Backend& backend, const OfdmLayout& layout,
                           const Constellation& constellation, std::span<const int> carriers,
                           std::size_t transform_points)
    : backend_(backend),
      scale_(1 / std::sqrt(static_cast<double>(transform_points))),
      tables_{Alphabet{constellation}, static_cast<int>(layout.fft_size),
              static_cast<int>(carriers.size())} {
    std::vector<int> carrier_at(layout.fft_size, -1);
    std::vector<CarrierRun> runs;
    for (const int carrier : carriers) {
        const auto bin = static_cast<int>(layout.bin_of(carrier));
        const auto number = static_cast<int>(bins_.size());
        if (bins_.empty() || bin != bins_.back() + 1) {
            runs.push_back({number, bin, 0});
        }
        ++runs.back().count;
        carrier_at[layout.bin_of(carrier)] = number;
        bins_.push_back(bin);
    }
    tables_.carrier_at = keep(carrier_at);
    tables_.bins = keep(bins_);
    tables_.runs = keep(runs);
    tables_.run_count = static_cast<int>(runs.size());
    tables_.points = keep(transmitted_points(layout, constellation, scale_));

    std::vector<std::size_t> starts{0};
    for (const std::size_t prefix : layout.prefixes) {
        starts.push_back(starts.back() + prefix + layout.fft_size);
    }
    tables_.starts = keep(starts);
    tables_.prefix_period = static_cast<unsigned>(layout.prefixes.size());

    std::vector<std::uint8_t> negated;
    for (const int sign : layout.pilot_signs) {
        negated.push_back(static_cast<std::uint8_t>(sign < 0));
    }
    tables_.negated = keep(negated);
    tables_.sign_period = static_cast<unsigned>(negated.size());
    tables_.flat_weight = to_value(scale_ / point_unit(tables_.alphabet));
    set_response(std::vector<std::complex<float>>(layout.fft_size, 1));
}

void DeviceTables::set_response(std::span<const std::complex<float>> response) {
    const auto size = static_cast<std::size_t>(tables_.size);
    const std::size_t rows = response.size() / size;
    const std::size_t pitch = detail::round_up(bins_.size(), carrier_padding);
    const std::complex<double> unit = point_unit(tables_.alphabet);
    std::vector<Value> weights(rows * pitch);
    std::vector<Value> bin_weights(response.size());
    std::vector<float> strengths(rows * pitch);
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t carrier = 0; carrier < bins_.size(); ++carrier) {
            const std::size_t bin = row * size + static_cast<std::size_t>(bins_[carrier]);
            const std::complex<double> level = unit * std::complex<double>{response[bin]};
            if (level != 0.0) {
                weights[row * pitch + carrier] = bin_weights[bin] = to_value(scale_ / level);
                strengths[row * pitch + carrier] = static_cast<float>(std::norm(level));
            }
        }
    }
    detail::Memory new_weights = detail::upload_table(backend_, weights);
    detail::Memory new_bin_weights = detail::upload_table(backend_, bin_weights);
    strengths_ = detail::upload_table(backend_, strengths);
    bin_weights_ = std::move(new_bin_weights);
    tables_.bin_weights = detail::as<Value>(bin_weights_);
    weights_ = std::move(new_weights);
    tables_.weights = detail::as<Value>(weights_);
    tables_.strengths = detail::as<float>(strengths_);
    tables_.response_pitch = rows == 1 ? 0 : static_cast<unsigned>(pitch);
}

}  // namespace twiddle::modem
