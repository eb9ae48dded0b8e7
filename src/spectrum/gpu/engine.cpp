#include "spectrum/engine.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "core/gpu/gpu_backend.hpp"
#include "core/gpu/scratch.hpp"
#include "fft/engine.hpp"
#include "spectrum/gpu/products.hpp"

namespace twiddle::detail {
namespace {

/// Steps that are kernels of their own hand over this many samples, which stay in the L2 cache.
constexpr std::size_t batch_samples = std::size_t{1} << 21;

/// The packed totals on the device, which both kinds of engine add to.
class GpuSpectrum : public SpectrumEngine {
public:
    GpuSpectrum(const SpectrumSetup& setup, Backend& backend, gpu::StreamQueue& queue)
        : setup_(setup),
          queue_(queue),
          zeroed_bytes_(Totals::packed_bytes(setup.bins) - setup.bins * sizeof(unsigned)),
          memory_(backend.allocate(Totals::packed_bytes(setup.bins))) {
        totals_.sum = as<double>(memory_);
        totals_.skipped_frames = reinterpret_cast<unsigned long long*>(totals_.sum + setup.bins);
        totals_.max = reinterpret_cast<unsigned*>(totals_.skipped_frames + 1);
        totals_.min = totals_.max + setup.bins;
    }

    void settle() override { queue_.wait(); }

    void add_to(Totals& totals) override {
        std::vector<std::byte> packed(Totals::packed_bytes(setup_.bins));
        const std::uint64_t frames = pack_totals(packed.data());
        queue_.wait();
        totals.merge(Totals::unpack(packed.data(), setup_.bins, frames));
    }

    std::uint64_t pack_totals(std::byte* packed) override {
        queue_.copy(packed, memory_.get(), Totals::packed_bytes(setup_.bins));
        return frames_;
    }

    void reset() override {
        // All ones is the largest integer. As a float it is a NaN, which `Totals::merge` passes by.
        constexpr unsigned char all_ones = 0xFF;
        queue_.fill(memory_.get(), 0, zeroed_bytes_);
        queue_.fill(totals_.min, all_ones, setup_.bins * sizeof(unsigned));
        frames_ = 0;
    }

protected:
    [[nodiscard]] const SpectrumSetup& setup() const { return setup_; }
    [[nodiscard]] gpu::StreamQueue& queue() const { return queue_; }
    /// The totals, for a kernel that adds this many frames to them.
    const gpu::DeviceTotals& totals_for(std::uint64_t frames) {
        frames_ += frames;
        return totals_;
    }

private:
    const SpectrumSetup& setup_;
    gpu::StreamQueue& queue_;
    std::size_t zeroed_bytes_;
    Memory memory_;
    gpu::DeviceTotals totals_{};
    std::uint64_t frames_ = 0;
};

/// The format in which a fused kernel reads a stream. The rare ones are widened to floats first.
Format fused_format(const Format& format) {
    for (const Format& common : {Format::ci16, Format::ci8, Format::cu8, Format::ri16}) {
        if (format == common) {
            return common;
        }
    }
    return {Component::f32, format.is_complex};
}

std::optional<gpu::FusedKernel> find_kernel(const SpectrumSetup& setup) {
    const Format format = fused_format(setup.options.format);
    auto* find = &gpu::find_fused_kernel<std::int8_t, true>;
    if (format.component == Component::f32) {
        find = format.is_complex ? gpu::find_fused_kernel<float, true>
                                 : gpu::find_fused_kernel<float, false>;
    } else if (format.component == Component::i16) {
        find = format.is_complex ? gpu::find_fused_kernel<std::int16_t, true>
                                 : gpu::find_fused_kernel<std::int16_t, false>;
    }
    return find(setup.size, setup.all_traces);
}

/// Either kind of fused kernel, ready on the card.
struct FusedLauncher {
    int team_threads;
    std::size_t max_frames;
    std::function<void(const gpu::FusedArguments&, const Frames&)> launch;
};

std::optional<FusedLauncher> plain_launcher(const SpectrumSetup& setup, const gpu::GpuBackend& card,
                                            gpu::StreamQueue& queue) {
    const std::optional<gpu::FusedKernel> kernel = find_kernel(setup);
    if (!kernel || kernel->shared_bytes > card.shared_memory_limit()) {
        return std::nullopt;
    }
    const gpu::CurrentDevice current{card.index()};
    const gpu::RelaxedCapture relaxed;
    int blocks = 0;
    gpu::check(kernel->prepare(blocks), "load the spectrum kernel");
    return FusedLauncher{kernel->team_threads,
                         float_sum_frames * static_cast<std::size_t>(blocks * kernel->teams),
                         [=, &queue](const gpu::FusedArguments& arguments, const Frames& frames) {
                             queue.submit("spectrum", [&](cudaStream_t stream) {
                                 return kernel->launch(arguments, frames.count, blocks, stream);
                             });
                         }};
}

std::optional<FusedLauncher> product_launcher(const SpectrumSetup& setup,
                                              const gpu::GpuBackend& card,
                                              gpu::StreamQueue& queue) {
    const std::optional<gpu::ProductKernel> kernel = gpu::ProductKernel::find(setup.size, card);
    if (!kernel) {
        return std::nullopt;
    }
    const Format format = fused_format(setup.options.format);
    const bool detrend = setup.options.detrend;
    const ProductTargets none{.size = static_cast<int>(setup.size),
                              .bins = static_cast<int>(setup.bins)};
    return FusedLauncher{kernel->team_threads(), kernel->max_frames(),
                         [=, &queue](const gpu::FusedArguments& arguments, const Frames& frames) {
                             kernel->launch(
                                 queue, {arguments, format, detrend,
                                         frames.store != nullptr ? frames.store->targets() : none,
                                         frames.first_slot, static_cast<unsigned>(frames.count)});
                         }};
}

class FusedSpectrum final : public GpuSpectrum {
public:
    FusedSpectrum(const SpectrumSetup& setup, FusedLauncher kernel, gpu::GpuBackend& backend,
                  gpu::StreamQueue& queue)
        : GpuSpectrum(setup, backend, queue),
          kernel_(std::move(kernel)),
          format_(fused_format(setup.options.format)),
          window_(upload_table(backend, arranged_window())) {
        if (format_ != setup.options.format) {
            widened_ = backend.allocate(batch_samples * format_.sample_bytes());
            kernel_.max_frames = std::min(kernel_.max_frames, setup.frames_in(batch_samples));
        }
    }

    void accumulate(const Frames& frames) override {
        for (std::uint64_t first = 0; first < frames.count; first += kernel_.max_frames) {
            Frames part = frames.part(setup(), first, kernel_.max_frames);
            if (widened_) {
                gpu::convert_frames(
                    queue(),
                    {setup().options.format, part.samples, 0, setup().span_of(part.count), nullptr,
                     as<float>(widened_), format_.is_complex},
                    1);
                part.samples = widened_.get();
            }
            kernel_.launch({part.samples, setup().hop, as<float>(window_), format_ == Format::cu8,
                            totals_for(part.count)},
                           part);
        }
    }

private:
    /// Four consecutive points of a thread lie together, so that one load brings them.
    [[nodiscard]] std::vector<float> arranged_window() const {
        const std::vector<float> window = setup().scaled_window(format_.component);
        const auto threads = static_cast<std::size_t>(kernel_.team_threads);
        std::vector<float> arranged(window.size());
        for (std::size_t index = 0; index < window.size(); ++index) {
            const std::size_t point = index / threads;
            arranged[(point / 4 * threads + index % threads) * 4 + point % 4] = window[index];
        }
        return arranged;
    }

    FusedLauncher kernel_;
    Format format_;
    Memory window_;
    Memory widened_;
};

/// Any size, through the FFT engine. Windowed frames gather until they fill a batch, so that the
/// engine needs a plan for one batch size alone. Real frames are made complex: cuFFT would
/// transform some lengths two rows at a time, and let a NaN in one frame spoil its neighbour.
class GeneralSpectrum final : public GpuSpectrum {
public:
    GeneralSpectrum(const SpectrumSetup& setup, gpu::GpuBackend& backend, gpu::StreamQueue& queue)
        : GpuSpectrum(setup, backend, queue),
          batch_frames_(std::max<std::size_t>(batch_samples / setup.size, 1)),
          pitch_(2 * setup.size),
          window_(upload_table(backend, setup.scaled_window(Component::f32))),
          batch_(backend.allocate(batch_frames_ * pitch_ * sizeof(float))),
          sums_(setup.options.detrend ? backend.allocate(2 * batch_frames_ * sizeof(double))
                                      : nullptr),
          fft_(make_gpu_fft({Shape{setup.size}}, backend, queue)) {
        fft_->reserve(Direction::forward, batch_frames_);
    }

    void accumulate(const Frames& frames) override {
        for (std::uint64_t first = 0; first < frames.count;) {
            const Frames part = frames.part(setup(), first, batch_frames_ - gathered_);
            float* const rows = as<float>(batch_) + gathered_ * pitch_;
            gpu::convert_frames(queue(),
                                {setup().options.format, part.samples, setup().hop, setup().size,
                                 sums_ ? nullptr : as<float>(window_), rows, true},
                                part.count);
            if (sums_) {
                gpu::detrend_frames(queue(), rows, setup().size, part.count, as<float>(window_),
                                    as<double>(sums_));
            }
            first += part.count;
            gathered_ += part.count;
            // Products need to know each frame's slot, so frames with a store do not wait.
            if (part.store != nullptr) {
                run_batch(part.store->targets(), part.first_slot);
            } else if (gathered_ == batch_frames_) {
                run_batch();
            }
        }
    }

    std::uint64_t pack_totals(std::byte* packed) override {
        if (gathered_ != 0) {
            run_batch();
        }
        return GpuSpectrum::pack_totals(packed);
    }

    void reset() override {
        gathered_ = 0;
        GpuSpectrum::reset();
    }

private:
    void run_batch(const ProductTargets& targets = {}, std::uint64_t first_slot = 0) {
        // The rows that no frame has filled are cleared, so that the transform reads no stale data.
        queue().fill(as<float>(batch_) + gathered_ * pitch_, 0,
                     (batch_frames_ - gathered_) * pitch_ * sizeof(float));
        fft_->run({Direction::forward, batch_.get(), batch_.get(), batch_frames_});
        gpu::reduce_frames(queue(), batch_.get(), setup().size, setup().bins, gathered_,
                           totals_for(gathered_), targets, first_slot);
        gathered_ = 0;
    }

    std::size_t batch_frames_;
    std::size_t pitch_;
    Memory window_;
    Memory batch_;
    Memory sums_;  // for detrending
    std::unique_ptr<FftEngine> fft_;
    std::size_t gathered_ = 0;
};

}  // namespace

std::unique_ptr<SpectrumEngine> make_gpu_spectrum(const SpectrumSetup& setup, Backend& backend,
                                                  Queue& queue) {
    gpu::GpuBackend& card = gpu::gpu_backend(backend);
    const auto kernel =
        (setup.products.any() || setup.options.detrend ? product_launcher : plain_launcher)(
            setup, card, gpu::stream_queue(queue));
    std::unique_ptr<SpectrumEngine> engine;
    if (kernel) {
        engine = std::make_unique<FusedSpectrum>(setup, *kernel, card, gpu::stream_queue(queue));
    } else {
        engine = std::make_unique<GeneralSpectrum>(setup, card, gpu::stream_queue(queue));
    }
    engine->reset();
    queue.wait();  // so that an owner who fails to finish its set-up can simply drop the engine
    return engine;
}

}  // namespace twiddle::detail
