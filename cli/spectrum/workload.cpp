#include "spectrum/workload.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "twiddle/error.hpp"

namespace twiddle::cli {

// The factors are fitted to the whole commands of docs/performance.md.
double cpu_seconds_of(const SpectrumReport& report, std::span<const Recording> recordings) {
    constexpr double points_per_second = 4.5e8;
    const SpectrumOptions& options = report.options;
    const auto size = static_cast<double>(options.fft_size);
    std::size_t rest = options.fft_size;
    for (std::size_t common = 0; common != 1; rest /= common) {
        common = std::gcd(rest, std::size_t{2} * 3 * 5 * 7 * 11 * 13);
    }
    const double for_factors = std::has_single_bit(options.fft_size) ? 1 : rest == 1 ? 1.5 : 4.5;
    const double for_length = std::clamp(1.2 * std::sqrt(size / 16384), 1.0, 12.0);
    double samples = 0;
    for (const Recording& recording : recordings) {
        const RecordingInfo& info = recording.info();
        samples += static_cast<double>(info.samples.value_or(0) * info.channels) *
                   (info.channels > 1 ? 1.5 : 1);
    }
    const double for_tuner = report.zoom.decimation > 1 ? 1 : 0;
    return samples *
           (for_tuner + size / static_cast<double>(report.hop()) * for_factors * for_length *
                            (1 + static_cast<double>(options.taps - 1) / 10)) /
           points_per_second;
}

void read_ahead(const Recording& recording, const std::stop_token& stop) {
    const std::size_t stride = recording.info().stride();
    const std::uint64_t samples =
        recording.is_seekable() ? recording.info().samples.value_or(0) : 0;
    const std::uint64_t each = (std::size_t{1} << 22) / stride + 1;
    std::vector<std::byte> piece(each * stride);
    try {
        for (std::uint64_t first = 0; first + each <= samples && !stop.stop_requested();
             first += each) {
            recording.read(first, piece);
        }
    } catch (const Error&) {
        return;  // The analysis meets the same fault, and reports it.
    }
}

}  // namespace twiddle::cli
