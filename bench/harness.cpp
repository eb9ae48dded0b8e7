#include "harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <stdexcept>
#include <utility>

#include "console.hpp"

namespace twiddle::bench {

Result Lowest::offer(Result result, const std::string& cell) {
    if (!lowest_ || result.ratio() < lowest_->ratio()) {
        lowest_ = result;
        lowest_->note = "at " + cell;
    }
    return result;
}

Result GeometricMean::offer(Result result) {
    ours_ += std::log(result.ours);
    peer_ += std::log(result.peer);
    ++count_;
    return result;
}

Result GeometricMean::result() const {
    return {std::exp(ours_ / count_), std::exp(peer_ / count_), {}, "geometric mean"};
}

Suite::Suite(std::string filter) : filter_(std::move(filter)) {}

bool Suite::wants(const std::string& name) const {
    return name.find(filter_) != std::string::npos;
}

void Suite::add(const std::string& name, const std::function<Result()>& measure) {
    if (wants(name)) {
        record(name, measure());
    }
}

void Suite::record(const std::string& name, const Result& result) {
    if (results_.empty()) {
        cli::print(fmt::format("{:<36} {:>9} {:>9} {:>7} {:>8}\n", "case", "ours ms", "peer ms",
                               "ratio", "of limit"));
    }
    cli::print(
        fmt::format("{:<36} {:9.4g} {:9.4g} {:7.2f} {:>8}  {}\n", name, result.ours, result.peer,
                    result.ratio(),
                    result.limit ? fmt::format("{:.0f}%", 100 * *result.limit / result.ours) : "",
                    result.note));
    results_.emplace_back(name, result);
}

double wall_time(const Work& work) {
    const cli::Stopwatch stopwatch;
    work();
    return stopwatch.seconds() * 1e3;
}

double percentile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size())));
}

Result race(const Timer& timer, const Work& ours, const Work& peer, int rounds) {
    std::vector<double> our_times;
    std::vector<double> peer_times;
    timer(ours);
    timer(peer);
    for (int round = 0; round < rounds; ++round) {
        our_times.push_back(timer(ours));
        peer_times.push_back(timer(peer));
    }
    return {percentile(our_times, 0.5), percentile(peer_times, 0.5)};
}

void require_agreement(double error, double limit) {
    if (std::isnan(error) || error > limit) {
        throw std::runtime_error(fmt::format(
            "Twiddle and the peer differ by {:g}, past the limit of {:g}", error, limit));
    }
}

double distance(std::span<const float> got, std::span<const float> expected) {
    double error = 0;
    double size = 0;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        error += std::pow(got[index] - expected[index], 2);
        size += std::pow(expected[index], 2);
    }
    return std::sqrt(error / size);
}

void fill_random(std::span<float> numbers) {
    std::mt19937 generator{1};
    std::ranges::generate(numbers,
                          [&] { return std::uniform_real_distribution<float>{-1, 1}(generator); });
}

std::vector<std::byte> random_bytes(std::size_t count) {
    std::mt19937 generator{1};
    std::vector<std::byte> bytes(count);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(generator()); });
    return bytes;
}

std::vector<float> hann_for_int16(std::size_t size) {
    const auto points = static_cast<double>(size);
    std::vector<float> window(size);
    for (std::size_t index = 0; index < size; ++index) {
        const double phase = 2 * std::numbers::pi * static_cast<double>(index) / points;
        window[index] = static_cast<float>((1 - std::cos(phase)) / (32768 * points));
    }
    return window;
}

double trace_distance(const std::vector<double>& ours, std::span<const float> peer) {
    std::vector<float> shifted(ours.begin(), ours.end());
    std::ranges::rotate(shifted, shifted.begin() + std::ssize(shifted) / 2);
    return distance(shifted, peer);
}

}  // namespace twiddle::bench
