#include "core/gpu/elementwise.cuh"
#include "fft/gpu/steps.hpp"
#include "twiddle/detail/complex.hpp"

namespace twiddle::gpu {
namespace {

using detail::Complex;

template <class Real>
struct Scale {
    const Complex<Real>* in;
    Complex<Real>* out;
    Real factor;

    __device__ void operator()(std::size_t index) const {
        const Complex<Real> value = in[index];
        out[index] = {value.re * factor, value.im * factor};
    }
};

/// A thread for each line along the last axis. Of two lines that mirror each other, the first
/// mends both.
template <class Real>
struct MakeHermitian {
    Complex<Real>* bins;
    std::size_t depth;
    std::size_t height;
    std::size_t length;

    __device__ void operator()(std::size_t line) const {
        const std::size_t y = line % height;
        const std::size_t z = line / height % depth;
        const std::size_t first_line = line - z * height - y;
        const std::size_t mirror =
            first_line + (depth - z) % depth * height + (height - y) % height;
        if (line <= mirror) {
            const std::size_t pitch = length / 2 + 1;
            mend(bins[line * pitch], bins[mirror * pitch]);
            if (length % 2 == 0) {
                mend(bins[line * pitch + length / 2], bins[mirror * pitch + length / 2]);
            }
        }
    }

    __device__ static void mend(Complex<Real>& bin, Complex<Real>& mirror) {
        const Real imaginary = &bin == &mirror ? 0 : (bin.im - mirror.im) / 2;
        bin = {(bin.re + mirror.re) / 2, imaginary};
        mirror = {bin.re, -imaginary};
    }
};

template <class Real>
struct CopyPoint {
    const Real* in;
    Real* out;
    std::size_t in_pitch;
    std::size_t out_pitch;

    __device__ void operator()(std::size_t row) const {
        out[row * out_pitch] = in[row * in_pitch];
        if (out_pitch == 2) {
            out[row * out_pitch + 1] = 0;
        }
    }
};

template <class Visit>
void visit_precision(bool is_double, const Visit& visit) {
    if (is_double) {
        visit(double{});
    } else {
        visit(float{});
    }
}

}  // namespace

void scale_values(StreamQueue& queue, bool is_double, const std::byte* in, std::byte* out,
                  std::size_t count, double factor) {
    visit_precision(is_double, [&](auto zero) {
        using Real = decltype(zero);
        for_each_index(
            queue, "normalise", count,
            Scale<Real>{reinterpret_cast<const Complex<Real>*>(in),
                        reinterpret_cast<Complex<Real>*>(out), static_cast<Real>(factor)});
    });
}

void make_hermitian(StreamQueue& queue, const detail::FftProblem& problem, std::byte* bins,
                    std::size_t rows) {
    const Shape& shape = problem.shape;
    const std::size_t height = shape.rank() >= 2 ? shape[shape.rank() - 2] : 1;
    const std::size_t depth = shape.rank() == 3 ? shape[0] : 1;
    visit_precision(problem.is_double, [&](auto zero) {
        using Real = decltype(zero);
        for_each_index(queue, "make the bins Hermitian", rows * depth * height,
                       MakeHermitian<Real>{reinterpret_cast<Complex<Real>*>(bins), depth, height,
                                           problem.last_length()});
    });
}

void copy_single_points(StreamQueue& queue, const detail::FftProblem& problem,
                        const detail::FftCall& call) {
    visit_precision(problem.is_double, [&](auto zero) {
        using Real = decltype(zero);
        const auto pitch = [&](bool is_bins) { return is_bins || call.in_place() ? 2U : 1U; };
        for_each_index(queue, "copy real points", call.rows * problem.shape.size(),
                       CopyPoint<Real>{reinterpret_cast<const Real*>(call.in),
                                       reinterpret_cast<Real*>(call.out),
                                       pitch(call.direction == Direction::inverse),
                                       pitch(call.direction == Direction::forward)});
    });
}

}  // namespace twiddle::gpu
