#pragma once

/// @file
/// The streaming short-time Fourier transform (STFT) and its inverse, in single precision.

#include <complex>
#include <cstddef>
#include <memory>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"
#include "twiddle/window.hpp"

namespace twiddle {

/// The options of an `Stft` or an `InverseStft`.
struct StftOptions {
    static constexpr std::size_t min_fft_size = 2;
    static constexpr std::size_t max_fft_size = std::size_t{1} << 24;

    /// The format of the samples. Integers are scaled so that full scale is 1. `InverseStft` always
    /// writes floats, and uses only whether the format is real or complex.
    Format format = Format::cf32;
    Corrections corrections{};  ///< Corrections to how `format` is read.
    std::size_t fft_size = 1024;
    /// The samples between frames, from 1 to `fft_size`. Zero means `fft_size / 2`.
    std::size_t hop = 0;
    Window window{};
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.

    /// Returns the number of bins in a frame: `fft_size`, or `fft_size / 2 + 1` for real samples.
    /// Bins are in FFT order, starting at zero frequency.
    [[nodiscard]] std::size_t bins() const {
        return format.is_complex ? fft_size : fft_size / 2 + 1;
    }
    /// Throws `ArgumentError` if an `Stft` cannot be made with these options.
    void validate() const;
};

/// A streaming short-time Fourier transform. Frame f is the unscaled FFT of the window times the
/// `fft_size` samples that end just before sample `(f + 1) * hop`. Samples outside the stream count
/// as zeros, so the first and last samples are in as many frames as any other, and `InverseStft`
/// recovers them.
///
///     tw::Stft stft{device, {.fft_size = 1024, .hop = 256}};
///     const std::size_t most = stft.max_frames(samples.size());
///     const auto frames = device.allocate<std::complex<float>>({most, 1024});
///     const std::size_t count = stft.push(samples, frames);
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Calls
/// that queue work also throw `StateError` while the CUDA stream is being captured into a graph. On
/// a GPU, calls return before the work is done.
class Stft {
public:
    /// Throws `ArgumentError` for an invalid option.
    Stft(const Device& device, const StftOptions& options);
    Stft(const Stft&) = delete;
    Stft& operator=(const Stft&) = delete;
    Stft(Stft&& other) noexcept;
    Stft& operator=(Stft&& other) noexcept;
    ~Stft();

    /// Returns an upper bound on the frames that pushing `samples` samples and then flushing write
    /// in total.
    [[nodiscard]] std::size_t max_frames(std::size_t samples) const;

    /// Adds a piece of the stream, and returns the number of frames that it completes. The piece
    /// may have any length, and may end inside a sample. The frames are written to the start of
    /// `frames`, as rows of `StftOptions::bins()` values. Throws `ArgumentError`, and consumes
    /// nothing, if a view has the wrong type, if the views overlap or if the output is too short.
    template <SampleElement T>
    std::size_t push(const View<T>& samples, const View<std::complex<float>>& frames) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    frames.region());
    }
    /// Ends the stream: writes the remaining frames that contain any sample, and returns their
    /// number. The transform is then reset.
    std::size_t flush(const View<std::complex<float>>& frames);
    /// Discards all samples, so that the next push starts a new stream.
    void reset();

private:
    std::size_t push(const detail::Region& samples, detail::ElementKind kind,
                     const detail::Region& frames);

    struct State;
    std::unique_ptr<State> state_;
};

/// Turns the frames of an `Stft` with the same options back into samples. The output is the
/// original samples, followed by fewer than `hop` zeros. If the frames have been changed, the
/// output is the signal whose frames are nearest to them.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Calls
/// that queue work also throw `StateError` while the CUDA stream is being captured into a graph. On
/// a GPU, calls return before the work is done.
class InverseStft {
public:
    /// Throws `ArgumentError` for an invalid option, or if the window and the hop leave some
    /// samples out of every frame.
    InverseStft(const Device& device, const StftOptions& options);
    InverseStft(const InverseStft&) = delete;
    InverseStft& operator=(const InverseStft&) = delete;
    InverseStft(InverseStft&& other) noexcept;
    InverseStft& operator=(InverseStft&& other) noexcept;
    ~InverseStft();

    /// Adds any number of whole frames, and returns the number of samples written to the start of
    /// `samples`. A sample is written once no later frame can overlap it, so there are at most
    /// `hop` for each frame. Throws `ArgumentError`, and consumes nothing, if a view has the wrong
    /// type, if the views overlap or if the output is too short.
    template <FloatSample Out>
    std::size_t push(const View<const std::complex<float>>& frames, const View<Out>& samples) {
        return push(frames.region(), samples.region());
    }
    /// Discards all frames, so that the next push starts a new stream.
    void reset();

private:
    std::size_t push(const detail::Region& frames, const detail::Region& samples);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
