#include "fft/cpu/complex_fft.hpp"

#include <algorithm>
#include <bit>

#include "fft/chirp.hpp"
#include "fft/cpu/bundle_fft.hpp"
#include "fft/cpu/split_fft.hpp"

namespace twiddle::cpu {
namespace {

template <class Real>
class MixedRadixFft final : public ComplexFft<Real> {
public:
    explicit MixedRadixFft(std::size_t length)
        : length_(length), split_(length), overrun_(split_.kernels().lanes - split_.radix()) {}

    [[nodiscard]] std::size_t work_size() const override {
        return split_.work_size() + (overrun_ != 0 ? 2 * (length_ + overrun_) : 0);
    }
    [[nodiscard]] const char* method() const override { return "mixed radix"; }

    void transform(const ArraySource<Real>& source, const ArraySink<Real>& sink, std::size_t rows,
                   Real* work, ThreadPool* pool) const override {
        const Kernels<Real>& table = split_.kernels();
        for (std::size_t row = 0; row < rows; ++row) {
            ArraySource<Real> input{source.data + row * length_, source.gain};
            if (overrun_ != 0 && row + 1 == rows) {
                // Idle lanes read into the next row, and the last has none.
                std::complex<Real>* const padded = as_complex(work + split_.work_size());
                std::fill_n(std::copy_n(input.data, length_, padded), overrun_, Real{0});
                input.data = padded;
            }
            split_.start(table.gather, input, work, pool);
            split_.finish(table.finish[split_.radix()], work,
                          ArraySink<Real>{sink.data + row * length_, sink.gain}, pool);
        }
    }

private:
    std::size_t length_;
    SplitFft<Real> split_;
    std::size_t overrun_;
};

/// Rows too short to fill the vectors: each lane takes a row of its own.
template <class Real>
class ShortFft final : public ComplexFft<Real> {
public:
    explicit ShortFft(std::size_t length) : numbers_(2 * length), fft_(length, false) {}

    [[nodiscard]] std::size_t work_size() const override {
        return fft_.bundle_size() + fft_.work_size();
    }
    [[nodiscard]] const char* method() const override { return "mixed radix across rows"; }

    void transform(const ArraySource<Real>& source, const ArraySink<Real>& sink, std::size_t rows,
                   Real* work, ThreadPool* /*pool*/) const override {
        through_bundles<Real>(
            {reinterpret_cast<const Real*>(source.data), numbers_, numbers_},
            {reinterpret_cast<Real*>(sink.data), numbers_, numbers_}, rows, work,
            [&] { fft_.transform(work, source.gain, sink.gain, work + fft_.bundle_size()); });
    }

private:
    std::size_t numbers_;
    BundleFft<Real> fft_;
};

template <class Real>
class BluesteinFft final : public ComplexFft<Real> {
public:
    explicit BluesteinFft(std::size_t length)
        : length_(length),
          padded_(padded_length(length)),
          tables_(length, padded_),
          fft_(padded_) {}

    [[nodiscard]] std::size_t work_size() const override { return 2 * padded_ + fft_.work_size(); }
    [[nodiscard]] const char* method() const override { return "Bluestein"; }

    void transform(const ArraySource<Real>& source, const ArraySink<Real>& sink, std::size_t rows,
                   Real* work, ThreadPool* pool) const override {
        constexpr Gain<Real> conjugate{1, -1};
        std::complex<Real>* const line = as_complex(work);
        Real* const inner_work = work + 2 * padded_;
        for (std::size_t row = 0; row < rows; ++row) {
            multiply_({source.data + row * length_, source.gain}, tables_.chirp.data(), {line, {}},
                      length_);
            std::fill(line + length_, line + padded_, Real{0});
            fft_.transform({line, {}}, {line, {}}, 1, inner_work, pool);
            multiply_({line, {}}, tables_.response.data(), {line, conjugate}, padded_);
            fft_.transform({line, {}}, {line, conjugate}, 1, inner_work, pool);
            multiply_({line, {}}, tables_.chirp.data(), {sink.data + row * length_, sink.gain},
                      length_);
        }
    }

private:
    /// The least of 5/8, 6/8 or all of a power of two that holds the convolution.
    static std::size_t padded_length(std::size_t length) {
        constexpr std::size_t shortest = 64;
        const std::size_t needed = std::max(2 * length - 1, shortest);
        const std::size_t eighth = std::bit_ceil(needed) / 8;
        const std::size_t eighths = detail::divide_up(needed, eighth);
        return eighth * (eighths == 7 ? 8 : eighths);
    }

    std::size_t length_;
    std::size_t padded_;
    detail::ChirpTables<Real> tables_;
    MixedRadixFft<Real> fft_;
    decltype(Kernels<Real>::multiply) multiply_ = kernels<Real>(Width::wide).multiply;
};

}  // namespace

template <class Real>
std::unique_ptr<ComplexFft<Real>> make_complex_fft(std::size_t length) {
    if (SplitFft<Real>::suits(length)) {
        return std::make_unique<MixedRadixFft<Real>>(length);
    }
    if (is_smooth(length)) {
        return std::make_unique<ShortFft<Real>>(length);
    }
    return std::make_unique<BluesteinFft<Real>>(length);
}

template std::unique_ptr<ComplexFft<float>> make_complex_fft(std::size_t);
template std::unique_ptr<ComplexFft<double>> make_complex_fft(std::size_t);

}  // namespace twiddle::cpu
