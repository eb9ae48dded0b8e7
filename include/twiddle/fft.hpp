#pragma once

/// @file
/// Batched Fourier transforms in one to three dimensions, with the conventions of `numpy.fft`.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/shape.hpp"
#include "twiddle/strided_view.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// Which direction of a transform is divided by the number of points, as in NumPy. With `ortho`,
/// both directions are divided by its square root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// The direction of a transform. The forward transform has the negative exponent.
enum class Direction : std::uint8_t { forward, inverse };

/// The options of an `Fft` or a `RealFft`.
struct FftOptions {
    static constexpr std::size_t max_rank = 3;  ///< The limit on the axes of one transform.
    static constexpr std::size_t max_length = std::size_t{1} << 30;  ///< The limit on each length.

    /// The lengths of one transform. They apply to the last axes of the data, unless `axes` is set.
    /// The data's other axes form the batch, and each transform in the batch is called a row.
    Shape shape{};
    Norm norm = Norm::backward;
    /// Fixes the number of rows, and plans for that number at once. If it is unset, each call may
    /// have any number of rows.
    std::optional<std::size_t> rows{};
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
    /// The axis of the data for each length in `shape`. Negative numbers count from the end. A real
    /// transform halves the axis that is listed last.
    std::vector<int> axes{};
};

namespace detail {

/// The members that `Fft` and `RealFft` share.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. On a
/// GPU, calls return before the work is done.
class FftPlan {
public:
    FftPlan(const FftPlan&) = delete;
    FftPlan& operator=(const FftPlan&) = delete;
    FftPlan(FftPlan&& other) noexcept;
    FftPlan& operator=(FftPlan&& other) noexcept;
    ~FftPlan();

    /// Plans now for calls with this many rows, rather than in the first such call. Those calls
    /// then allocate nothing, and can be captured into a CUDA graph. Rows that are not contiguous
    /// are planned by the first call with their layout, so make that call once before a capture.
    void reserve(std::size_t rows);

    /// Returns the method that the planner chose for contiguous rows, such as "cuFFT" or "cluster
    /// of 8 blocks".
    [[nodiscard]] std::string method(Direction direction = Direction::forward) const;
    [[nodiscard]] const FftOptions& options() const;

protected:
    FftPlan(const Device& device, const FftOptions& options, bool is_real, bool is_double);

    void run(Direction direction, const Region& in, const Region& out);
    void run(Direction direction, const StridedRegion& in, const StridedRegion& out);
    /// Returns the same memory as the output's type and shape.
    Region run_in_place(Direction direction, const Region& data);

private:
    struct State;
    std::unique_ptr<State> state_;
};

template <class T>
concept FloatOrDouble = std::is_same_v<T, float> || std::is_same_v<T, double>;

}  // namespace detail

/// A plan for complex transforms of `float` or `double`, like `numpy.fft.fftn` and `ifftn`.
///
///     const auto signals = device.upload(std::span{host}, {100, 4096});
///     tw::Fft<float> fft{device, {.shape = {4096}}};
///     fft.forward(signals);
///     const auto bins = device.download(signals);
///
/// A transform throws `ArgumentError` if a view is on another device or its shape does not suit the
/// plan. Only one thread may use a plan at a time, and overlapping calls throw `StateError`. On a
/// GPU, calls return before the work is done. Whatever uses the same view next waits for that work.
///
/// A plan also has `options()`, `method()`, which names the algorithm in use, and `reserve(rows)`,
/// which plans ahead so that calls with that many contiguous rows allocate nothing and can be
/// captured into a CUDA graph.
template <detail::FloatOrDouble Real>
class Fft : public detail::FftPlan {
public:
    using Complex = std::complex<Real>;

    /// Throws `ArgumentError` for an invalid option, and `MemoryError` if the data could not fit on
    /// the device.
    Fft(const Device& device, const FftOptions& options)
        : FftPlan(device, options, false, std::is_same_v<Real, double>) {}

    /// Runs the forward transform in place.
    void forward(const View<Complex>& data) { forward(data, data); }
    /// Runs the inverse transform in place.
    void inverse(const View<Complex>& data) { inverse(data, data); }

    /// Runs the forward transform from `in` to `out`, which have the same shape. Throws
    /// `ArgumentError` if the views overlap without being the same view.
    void forward(const View<const Complex>& in, const View<Complex>& out) {
        run(Direction::forward, in.region(), out.region());
    }
    /// Runs the inverse transform from `in` to `out`, under the same rules as `forward`.
    void inverse(const View<const Complex>& in, const View<Complex>& out) {
        run(Direction::inverse, in.region(), out.region());
    }

    /// Runs the forward transform in place on a strided view.
    void forward(const StridedView<Complex>& data) { forward(data, data); }
    /// Runs the inverse transform in place on a strided view.
    void inverse(const StridedView<Complex>& data) { inverse(data, data); }

    /// Runs the forward transform between views with any strides. Unless they are the same view,
    /// their address ranges, from the lowest element to the highest, must not overlap. Throws
    /// `ArgumentError` if the output's axes interleave or repeat an element; the input's axes may
    /// do both.
    void forward(const StridedView<const Complex>& in, const StridedView<Complex>& out) {
        run(Direction::forward, in.region(), out.region());
    }
    /// Runs the inverse transform between views with any strides, under the same rules as
    /// `forward`.
    void inverse(const StridedView<const Complex>& in, const StridedView<Complex>& out) {
        run(Direction::inverse, in.region(), out.region());
    }
};

/// A plan for real transforms of `float` or `double`, like `numpy.fft.rfftn` and `irfftn`.
/// `FftOptions::shape` is the shape of the real samples, and a last axis of n samples has
/// `n / 2 + 1` bins. The rules for errors and threads, and `options()`, `method()` and
/// `reserve(rows)`, are those of `Fft`.
///
///     tw::RealFft<float> fft{device, {.shape = {4096}}};
///     const auto bins = device.allocate<std::complex<float>>({100, 2049});
///     fft.forward(samples, bins);  // the samples are 100 x 4096 floats
template <detail::FloatOrDouble Real>
class RealFft : public detail::FftPlan {
public:
    using Complex = std::complex<Real>;

    /// Throws `ArgumentError` for an invalid option, and `MemoryError` if the data could not fit on
    /// the device.
    RealFft(const Device& device, const FftOptions& options)
        : FftPlan(device, options, true, std::is_same_v<Real, double>) {}

    /// Transforms samples to bins, and leaves the samples unchanged. The views must not overlap.
    void forward(const View<const Real>& samples, const View<Complex>& bins) {
        run(Direction::forward, samples.region(), bins.region());
    }
    /// Transforms bins to samples, and leaves the bins unchanged. The views must not overlap.
    void inverse(const View<const Complex>& bins, const View<Real>& samples) {
        run(Direction::inverse, bins.region(), samples.region());
    }

    /// Transforms samples to bins between views with any strides, under the rules of `Fft`.
    void forward(const StridedView<const Real>& samples, const StridedView<Complex>& bins) {
        run(Direction::forward, samples.region(), bins.region());
    }
    /// Transforms bins to samples between views with any strides, under the rules of `Fft`.
    void inverse(const StridedView<const Complex>& bins, const StridedView<Real>& samples) {
        run(Direction::inverse, bins.region(), samples.region());
    }

    /// Transforms samples to bins in place, and returns the same memory as a view of the bins. The
    /// last axis must be padded to `2 * (n / 2 + 1)` values, to make room for the bins. Throws
    /// `ArgumentError` if the plan has `axes`, or if the view starts at an odd element of its
    /// buffer.
    View<Complex> forward(const View<Real>& padded) {
        return detail::make_view<Complex>(run_in_place(Direction::forward, padded.region()));
    }
    /// Transforms bins to samples in place, and returns the same memory as a view of the samples.
    /// Their last axis is padded to `2 * (n / 2 + 1)` values. Throws `ArgumentError` if the plan
    /// has `axes`.
    View<Real> inverse(const View<Complex>& bins) {
        return detail::make_view<Real>(run_in_place(Direction::inverse, bins.region()));
    }
};

}  // namespace twiddle
