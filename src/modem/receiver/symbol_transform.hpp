// From the samples of OFDM symbols to their carriers, through the modem's fused pipeline.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "modem/receiver/loops.hpp"
#include "twiddle/modem.hpp"

namespace twiddle::modem {

/// The carriers that a layout uses: first those with data, and then the pilots.
struct UsedCarriers {
    /// A point of 1 leaves the transmitter with `point_amplitude`, after a unitary FFT.
    UsedCarriers(const OfdmLayout& layout, double point_amplitude);

    /// A layout with data on all of them.
    [[nodiscard]] OfdmLayout all_as_data() const;

    struct Neighbors {
        std::size_t below;
        std::size_t middle;
        std::size_t above;
    };

    std::size_t fft_size;
    std::size_t data;
    std::size_t count;
    double amplitude;
    std::vector<float> numbers;        ///< counted from DC, and padded for the vector loops
    std::vector<Neighbors> neighbors;  ///< the indices of each three that lie side by side
};

/// It serves one thread at a time.
class SymbolTransform {
public:
    static constexpr std::size_t max_symbols = 64;

    SymbolTransform(const Device& device, const UsedCarriers& carriers);

    /// The most symbols in one run. Within so few, a sample clock drifts by under half a sample.
    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    /// Where to put a symbol's samples, without their prefix.
    [[nodiscard]] std::span<Sample> samples(std::size_t symbol) {
        return std::span{samples_}.subspan(symbol * fft_size_, fft_size_);
    }
    void run(std::size_t symbols);
    /// A symbol's used carriers, and after them room for a vector loop to read.
    [[nodiscard]] const Sample* carriers(std::size_t symbol) const {
        return &carriers_[symbol * count_];
    }

private:
    Device device_;
    std::size_t fft_size_;
    std::size_t count_;
    std::size_t capacity_;
    std::vector<Sample> samples_;
    std::vector<Sample> carriers_;
    // On the CPU these are the two vectors.
    Buffer<Sample> device_samples_;
    Buffer<Sample> device_carriers_;
    Modem modem_;
};

/// A transform for each thread of a pool, made when that thread first asks for it.
class SymbolTransforms {
public:
    SymbolTransforms(const Device& device, const UsedCarriers& carriers, unsigned threads)
        : device_(device), carriers_(&carriers), transforms_(threads) {}

    SymbolTransform& of(unsigned thread) {
        std::optional<SymbolTransform>& transform = transforms_.at(thread);
        return transform ? *transform : transform.emplace(device_, *carriers_);
    }

private:
    Device device_;
    const UsedCarriers* carriers_;
    std::vector<std::optional<SymbolTransform>> transforms_;
};

}  // namespace twiddle::modem
