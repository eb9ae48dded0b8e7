// Transforms that fit a block, as stages of the row kernel.
#pragma once

#include "fft/gpu/kernels.hpp"
#include "fft/gpu/plain_io.cuh"

namespace twiddle::gpu {

template <class RowLayout, Mode Kind>
class RowStages : public detail::PlainStages<RowLayout> {
    static constexpr int points = RowLayout::points;
    static constexpr int step = RowLayout::team_threads;

public:
    using Arguments = TransformArguments;
    using Layout = RowLayout;
    static constexpr int min_blocks = detail::blocks_at_full_registers<Layout>;

    __device__ explicit RowStages(const Arguments& arguments) : io_(arguments) {}

    __device__ void load(std::size_t row, Complex<float> (&data)[points]) const {
        io_.template load<step>(row, Layout::thread(), data);
    }

    __device__ void store(std::size_t row, const Complex<float> (&data)[points], bool valid) const {
        const int thread = Layout::thread();
        if constexpr (Kind == Mode::real_forward) {
            Complex<float> mirrors[points / 2];
            Layout::Fft::synchronize();
            io_.template offer<step>(data, Layout::scratch() + thread);
            Layout::Fft::synchronize();
            io_.template take<step>(thread, data, Layout::scratch() + (step - thread) % step,
                                    mirrors);
            if (valid) {
                io_.template store_bins<step>(row, thread, data, mirrors);
            }
        } else if (valid) {
            io_.template store<step>(row, thread, data);
        }
    }

private:
    PlainIo<Kind, points> io_;
};

/// Rows of any size with small factors, with a block for each.
template <int Size, int Threads, int... Radices>
struct MixedRowLayout : detail::Teams<Threads> {
    using Fft = detail::MixedFft<Size, Threads, Radices...>;
    static_assert(Threads % detail::warp_size == 0);

    static constexpr int size = Size;
    static constexpr int points = Fft::points;
    static constexpr std::size_t shared_bytes = sizeof(Complex<float>) * Fft::scratch_size;

    __device__ static Complex<float>* scratch() { return detail::shared_values(); }
};

/// Both FFTs of Bluestein's convolution, without leaving the registers; see ChirpTables. The data
/// fills at most half the points, so the compiler drops the work on the other half at both ends.
template <class RowLayout>
class BluesteinStages : public detail::PlainStages<RowLayout> {
    using Value = Complex<float>;
    using Points = Value[RowLayout::points];
    static constexpr int step = RowLayout::team_threads;
    static constexpr int points = RowLayout::size / step;
    static_assert(points % 2 == 0);

public:
    using Arguments = TransformArguments;
    using Layout = RowLayout;
    static constexpr int min_blocks = detail::maximum(detail::blocks_at_full_registers<Layout>, 1);

    __device__ explicit BluesteinStages(const Arguments& arguments) : arguments_(arguments) {}

    /// Where few blocks share a multiprocessor, nothing else would hide the wait for a row.
    __device__ void fetch(std::size_t row) const {
        constexpr unsigned line = 128;
        const std::byte* const start = arguments_.in + row * arguments_.in_pitch;
        for (unsigned offset = Layout::thread() * line;
             Layout::size >= bluestein_reads_ahead &&
             offset < static_cast<unsigned>(arguments_.in_pitch);
             offset += Layout::team_threads * line) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(start + offset));
        }
    }

    __device__ void load(std::size_t row, Points& data) const {
        const std::byte* const start = arguments_.in + row * arguments_.in_pitch;
        const auto* const values = reinterpret_cast<const Value*>(start);
        const int length = arguments_.length;
        if (arguments_.mode == Mode::complex) {
            const Value* const mine = detail::opaque(values + Layout::thread());
            load_with(data, [&](int offset) { return load_once(mine + offset); });
        } else if (arguments_.mode == Mode::real_forward) {
            const float* const mine =
                detail::opaque(reinterpret_cast<const float*>(start) + Layout::thread());
            load_with(data, [&](int offset) { return Value{mine[offset], 0}; });
        } else {
            load_with(data, [&, first = fresh(Layout::thread())](int offset) {
                const int index = first + offset;
                const Value bin = values[min(index, length - index)];
                const bool is_own_mirror = index == 0 || 2 * index == length;
                return Value{bin.re, is_own_mirror ? 0 : 2 * index < length ? bin.im : -bin.im};
            });
        }
    }

    __device__ void transform(typename Layout::Fft& fft, Points& data) const {
        fft.forward(data, Layout::scratch());
        // The response is symmetric, so its first half serves, and fits the L1 cache.
        const Value* const rising = detail::opaque(arguments_.response + Layout::thread());
        const Value* const falling =
            detail::opaque(arguments_.response + (Layout::size - Layout::thread()));
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const Value entry =
                table(point < points / 2 ? rising + point * step : falling - point * step);
            data[point] = detail::conjugate(data[point] * entry);
        }
        fft.rederive_twiddles();
        fft.forward(data, Layout::scratch());
    }

    __device__ void store(std::size_t row, const Points& data, bool valid) const {
        std::byte* const start = arguments_.out + row * arguments_.out_pitch;
        const int length = arguments_.length;
        const int count = arguments_.mode == Mode::real_forward ? length / 2 + 1 : length;
        const int room = fresh(valid ? count - Layout::thread() : 0);
        const float scale = arguments_.scale;
        const Value* const chirp = detail::opaque(arguments_.chirp + Layout::thread());
        const auto store_with = [&](const auto& write) {
#pragma unroll
            for (int point = 0; point < points / 2; ++point) {
                const Value bin = detail::conjugate(data[point]) * table(chirp + point * step);
                if (point * step < room) {
                    write(point * step, bin);
                }
            }
        };
        if (arguments_.mode == Mode::real_inverse) {
            float* const mine = detail::opaque(reinterpret_cast<float*>(start) + Layout::thread());
            store_with([&](int offset, Value bin) { mine[offset] = bin.re * scale; });
        } else {
            Value* const mine = detail::opaque(reinterpret_cast<Value*>(start) + Layout::thread());
            store_with([&](int offset, Value bin) {
                store_once(mine + offset, bin.re * scale, bin.im * (scale * arguments_.sign));
            });
        }
    }

private:
    /// Hidden from the optimiser, which would otherwise keep all that it derives from the number in
    /// registers, from row to row.
    __device__ static int fresh(int number) {
        asm volatile("" : "+r"(number));
        return number;
    }

    /// The chirp is padded with zeros to half the size, so neither table needs a bound.
    __device__ static Value table(const Value* entry) {
        const float2 value = __ldca(reinterpret_cast<const float2*>(entry));
        return {value.x, value.y};
    }

    template <class Read>
    __device__ __forceinline__ void load_with(Points& data, const Read& read) const {
        const int room = fresh(arguments_.length - Layout::thread());
        const Value* const chirp = detail::opaque(arguments_.chirp + Layout::thread());
#pragma unroll
        for (int point = 0; point < points / 2; ++point) {
            data[point] = point * step < room ? read(point * step) : Value{0, 0};
        }
#pragma unroll
        for (int point = 0; point < points / 2; ++point) {
            data[point].im *= arguments_.sign;
            data[point] = data[point] * table(chirp + point * step);
            data[points / 2 + point] = {0, 0};
        }
    }

    const Arguments& arguments_;
};

}  // namespace twiddle::gpu
