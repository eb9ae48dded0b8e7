#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/cpu_backend.hpp"
#include "fft/cpu/complex_fft.hpp"

namespace twiddle::wifi {

/// Finds steady tones in a stream of finite samples, and subtracts them. Left in, a tone between
/// two carriers leaks into all of them. It leaves DC to the demodulator. While it knows of no tone,
/// samples pass through it at once and unchanged.
class SpurCanceller {
public:
    using Sample = std::complex<float>;

    /// Returns the samples that are now ready, until the next call.
    std::span<const Sample> push(std::span<const Sample> samples);
    /// Ends the stream, and returns its last samples.
    std::span<const Sample> finish();

private:
    /// Looks for a tone in blocks of one length.
    class Finder {
    public:
        explicit Finder(std::size_t size);
        /// The frequency of the strongest line that is not yet `known`, if it is narrow.
        std::optional<double> find(std::span<const Sample> block, std::span<const double> known);

    private:
        std::vector<float> window_;
        std::unique_ptr<cpu::ComplexFft<float>> fft_;
        detail::HostArray<float> work_;
        std::vector<Sample> bins_;
        std::vector<double> powers_;
    };

    // The first block is always held back. It is shorter than a preamble, so it delays no frame.
    static constexpr std::size_t first_length = 256;
    static constexpr std::size_t length = 4096;

    [[nodiscard]] bool holds_back() const { return blocks_ == 0 || !tones_.empty(); }
    [[nodiscard]] std::size_t block_length() const { return blocks_ == 0 ? first_length : length; }
    [[nodiscard]] bool searches() const;
    void end_block();

    Finder first_finder_{first_length};
    Finder finder_{length};
    std::vector<double> tones_;  // in radians per sample
    std::size_t blocks_ = 0;
    std::size_t filled_ = 0;
    std::vector<Sample> block_ = std::vector<Sample>(length);
    std::vector<Sample> ready_;
};

}  // namespace twiddle::wifi
