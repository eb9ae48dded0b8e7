// Each case times Twiddle, through its public API, and a peer on the same data, after checking
// that their answers agree.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace twiddle::bench {

/// Times are medians, in milliseconds.
struct Result {
    double ours = 0;
    double peer = 0;
    std::optional<double> limit{};  ///< what the hardware would allow, where that is known
    std::string note{};

    [[nodiscard]] double ratio() const { return peer / ours; }
};

/// The lowest ratio among the cells of a grid.
class Lowest {
public:
    /// Returns the result as it came.
    Result offer(Result result, const std::string& cell);
    [[nodiscard]] const Result& result() const { return lowest_.value(); }

private:
    std::optional<Result> lowest_;
};

class GeometricMean {
public:
    /// Returns the result as it came.
    Result offer(Result result);
    [[nodiscard]] Result result() const;

private:
    double ours_ = 0;  // sums of logarithms
    double peer_ = 0;
    double count_ = 0;
};

class Suite {
public:
    explicit Suite(std::string filter);

    /// Whether a case runs: its name must hold the filter.
    [[nodiscard]] bool wants(const std::string& name) const;
    /// Runs a case if it is wanted.
    void add(const std::string& name, const std::function<Result()>& measure);
    /// Prints and keeps a result that is part of a case.
    void record(const std::string& name, const Result& result);

    [[nodiscard]] const auto& results() const { return results_; }

private:
    std::string filter_;
    std::vector<std::pair<std::string, Result>> results_;
};

using Work = std::function<void()>;
/// Runs some work once, and returns the milliseconds that it took.
using Timer = std::function<double(const Work&)>;

double wall_time(const Work& work);
double percentile(std::vector<double> values, double share);
/// Warms both up, and then times them in turns.
Result race(const Timer& timer, const Work& ours, const Work& peer, int rounds = 15);

/// Throws unless an error is within its limit.
void require_agreement(double error, double limit);
/// The relative L2 distance.
double distance(std::span<const float> got, std::span<const float> expected);
/// Uniform in [-1, 1).
void fill_random(std::span<float> numbers);
std::vector<std::byte> random_bytes(std::size_t count);

/// The periodic Hann window, scaled so that the squares of the FFT of 16-bit samples are powers.
std::vector<float> hann_for_int16(std::size_t size);
/// The distance between one of Twiddle's traces and a peer's, which is in the FFT's order.
double trace_distance(const std::vector<double>& ours, std::span<const float> peer);

// A peer's loops are compiled for each vector width, as Twiddle's are.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__) && __GNUC__ >= 12
#define TWIDDLE_EVERY_WIDTH \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define TWIDDLE_EVERY_WIDTH
#endif

// Each is in the file of its name.
void cpu_spectrum(Suite& suite);
void cpu_spectrum_grid(Suite& suite);
void cpu_fft(Suite& suite);
void cpu_dsp(Suite& suite);
void cpu_extract(Suite& suite);
void cpu_ofdm(Suite& suite);
void cpu_wifi(Suite& suite);
void cpu_render(Suite& suite);
void ranks(Suite& suite);
void gpu_spectrum(Suite& suite);
void gpu_products(Suite& suite);
void gpu_file(Suite& suite);
void gpu_fft(Suite& suite);
void gpu_dsp(Suite& suite);
void gpu_banks(Suite& suite);
void gpu_pipeline(Suite& suite);
void gpu_stream(Suite& suite);
void gpu_ofdm(Suite& suite);
void gpu_render(Suite& suite);
void gpu_power(Suite& suite);
void commands(Suite& suite);

// These are in peers/, and are built only if their peers are installed.
void cpu_best_peer(Suite& suite);
void gpu_fused_peer(Suite& suite);
void gpu_vkfft(Suite& suite);

}  // namespace twiddle::bench
