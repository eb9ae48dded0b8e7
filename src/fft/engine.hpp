// The part of a transform that differs between devices.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "core/cpu_backend.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::detail {

/// One transform of a batch. Its "signal" is the forward input, and its "bins" the forward output.
struct FftProblem {
    Shape shape;
    bool is_real = false;
    bool is_double = false;
    Norm norm = Norm::backward;
    /// Asks for a kernel that touches the data once even where cuFFT would be as fast.
    bool wants_one_pass = false;

    [[nodiscard]] std::size_t last_length() const { return shape[shape.rank() - 1]; }
    [[nodiscard]] Shape bin_shape() const;
    /// The signal's shape in memory: a real one that is transformed in place is padded.
    [[nodiscard]] Shape signal_shape(bool in_place) const;

    [[nodiscard]] std::size_t complex_bytes() const { return is_double ? 16 : 8; }
    [[nodiscard]] std::size_t sample_bytes() const { return complex_bytes() / (is_real ? 2 : 1); }
    [[nodiscard]] std::size_t input_bytes(Direction direction, bool in_place) const;
    [[nodiscard]] std::size_t output_bytes(Direction direction, bool in_place) const;

    [[nodiscard]] double scale(Direction direction) const;
};

/// Throws if the options are wrong, or if their data cannot fit on the device.
FftProblem checked_problem(const FftOptions& options, bool is_real, bool is_double,
                           const DeviceInfo& device);

/// A batch in device memory. The two sides are the same or apart.
struct FftCall {
    Direction direction;
    const std::byte* in;
    std::byte* out;
    std::size_t rows;

    [[nodiscard]] bool in_place() const { return in == out; }
    /// `count` of its rows, from `first` on.
    [[nodiscard]] FftCall slice(const FftProblem& problem, std::size_t first,
                                std::size_t count) const;
};

/// The queue or the pool must outlive it, and its work must have ended before it is dropped.
class FftEngine {
public:
    virtual ~FftEngine() = default;

    [[nodiscard]] virtual std::string method(Direction direction) const = 0;
    /// Whether it reads its input and writes its output once, and so may do both across the bus.
    [[nodiscard]] virtual bool is_one_pass(Direction /*direction*/) const { return true; }
    virtual void reserve(Direction direction, std::size_t rows) = 0;
    /// If it cannot plan or allocate, it throws before it has written anything.
    virtual void run(const FftCall& call) = 0;
};

/// Without a pool it works on the calling thread alone.
std::unique_ptr<FftEngine> make_cpu_fft(const FftProblem& problem, ThreadPool* pool);
std::unique_ptr<FftEngine> make_gpu_fft(const FftProblem& problem, Backend& backend, Queue& queue);

inline std::unique_ptr<FftEngine> make_fft_engine(const FftProblem& problem, Backend& backend,
                                                  Queue& queue) {
    return backend.is_gpu() ? make_gpu_fft(problem, backend, queue)
                            : make_cpu_fft(problem, &pool_of(backend));
}

}  // namespace twiddle::detail
