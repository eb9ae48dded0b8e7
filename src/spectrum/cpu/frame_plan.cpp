#include "spectrum/cpu/frame_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "fft/cpu/real_fft.hpp"
#include "fft/cpu/split_fft.hpp"

namespace twiddle::cpu {
namespace {

using detail::SpectrumSetup;

/// The window for one kind of component, with each entry `repeat` times over.
detail::HostArray<float> make_window(const SpectrumSetup& setup, Component component,
                                     std::size_t repeat) {
    detail::HostArray<float> window{setup.size * repeat};
    float* next = window.data();
    for (const float value : setup.scaled_window(component)) {
        next = std::fill_n(next, repeat, value);
    }
    return window;
}

/// The window is part of the FFT's first pass and the power is part of its last.
class FusedPlan final : public FramePlan {
public:
    explicit FusedPlan(const SpectrumSetup& setup)
        : fft_(setup.size),
          kernels_(spectrum_kernels(setup.options.format.component, setup, fft_.width())),
          window_(make_window(setup, setup.options.format.component, 1)),
          is_float_(setup.options.format.is_float()) {}

    [[nodiscard]] std::size_t work_size() const override { return fft_.work_size(); }

    bool add(const std::byte* frame, const PowerSink& sink, float* work,
             ThreadPool* pool) const override {
        fft_.start(kernels_.gather, FrameSource{frame, window_.data()}, work, pool);
        const std::span lane_sums{work, 2 * fft_.radix()};
        if (is_float_ &&
            !std::ranges::all_of(lane_sums, [](float sum) { return std::isfinite(sum); })) {
            return false;
        }
        fft_.finish(kernels_.finish, work, sink, pool);
        return true;
    }

private:
    SplitFft<float> fft_;
    SpectrumKernels kernels_;
    detail::HostArray<float> window_;
    bool is_float_;
};

/// Any size and format, as three loops over a frame that stays in the cache.
class GeneralPlan final : public FramePlan {
public:
    explicit GeneralPlan(const SpectrumSetup& setup)
        : setup_(setup),
          format_(setup.options.format),
          component_(has_spectrum_kernels(format_) ? format_.component : Component::f32),
          kernels_(spectrum_kernels(component_, setup, Width::wide)),
          window_(make_window(setup, component_, format_.components())),
          ones_(setup.options.detrend ? window_.span().size() : 0, 1),
          line_size_(aligned_size<float>(2 * setup.bins)) {
        if (format_.is_complex) {
            complex_fft_ = make_complex_fft<float>(setup.size);
        } else {
            real_fft_ = std::make_unique<RealRowFft<float>>(setup.size);
        }
    }

    [[nodiscard]] std::size_t work_size() const override {
        const std::size_t fft = real_fft_ ? real_fft_->work_size() : complex_fft_->work_size();
        return line_size_ + std::max(fft, line_size_);
    }

    bool add(const std::byte* frame, const PowerSink& sink, float* work,
             ThreadPool* pool) const override {
        const std::size_t components = setup_.size * format_.components();
        float* const spare = work + line_size_;
        if (!has_spectrum_kernels(format_)) {
            decode_samples(format_, {frame, setup_.size * setup_.sample_bytes},
                           std::span{spare, components});
            frame = reinterpret_cast<const std::byte*>(spare);
        }
        if (setup_.options.detrend) {
            kernels_.convert({frame, ones_.data()}, work, components);
            kernels_.detrend(work, window_.data(), components, format_.components());
        } else {
            kernels_.convert({frame, window_.data()}, work, components);
        }
        std::complex<float>* const bins = as_complex(work);
        if (real_fft_) {
            real_fft_->forward(work, bins, 1, spare, pool);
        } else {
            complex_fft_->transform({bins, {}}, {bins, {}}, 1, spare, pool);
        }
        if (!std::isfinite(bins[0].real() + bins[0].imag())) {
            return false;
        }
        kernels_.reduce(bins, sink, setup_.bins);
        return true;
    }

private:
    const SpectrumSetup& setup_;
    Format format_;
    Component component_;
    SpectrumKernels kernels_;
    detail::HostArray<float> window_;
    std::vector<float> ones_;
    std::size_t line_size_;
    std::unique_ptr<ComplexFft<float>> complex_fft_;
    std::unique_ptr<RealRowFft<float>> real_fft_;
};

}  // namespace

std::unique_ptr<FramePlan> make_frame_plan(const SpectrumSetup& setup) {
    constexpr std::size_t shortest_fused = 64;
    const Format& format = setup.options.format;
    if (format.is_complex && has_spectrum_kernels(format) && std::has_single_bit(setup.size) &&
        setup.size >= shortest_fused && !setup.options.detrend) {
        return std::make_unique<FusedPlan>(setup);
    }
    return std::make_unique<GeneralPlan>(setup);
}

}  // namespace twiddle::cpu
