// The stage that gives weighted sums of a frame's values.
#pragma once

#include <type_traits>

#include "twiddle/detail/stages/reshapes.hpp"

namespace twiddle::detail::stages {

/// The values that a band weighs, and where its weights start.
struct alignas(16) BandSpan {
    int start;
    int count;
    int first_weight;
};

/// On a GPU, each band has at least one whole chunk of weights, and the chunks of each `group`
/// bands alternate, so that neighbouring threads read neighbouring chunks. Zeros make the bands of
/// a group equally long. So a band may reach past the frame's end, to the end of a chunk.
template <class T>
struct Bands {
    static constexpr int chunk = 4;
    /// Sums of this many terms are added up in double.
    static constexpr int float_sum_terms = 256;

    int size;
    int group = 1;
    const BandSpan* spans = nullptr;
    const T* weights = nullptr;

    [[nodiscard]] TWIDDLE_INLINE constexpr Content after(Content before) const {
        return {size, before.is_real && std::is_same_v<T, float>};
    }

    /// The sum of the chunk that starts `place` values into a band.
    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value add_chunk(Value sum, const BandSpan& span, int place,
                                                 const Read& read) const {
        struct alignas(16) Chunk {
            T weights[chunk];
        };
        const Chunk mine =
            *reinterpret_cast<const Chunk*>(weights + span.first_weight + place * group);
        TWIDDLE_UNROLL
        for (int within = 0; within < chunk; ++within) {
            sum = sum + read(span.start + place + within) * mine.weights[within];
        }
        return sum;
    }

    /// Adds the chunks from `place` up to `end`, in float.
    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value add_run(Value sum, const BandSpan& span, int place, int end,
                                               const Read& read) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
        for (; place < end; place += chunk) {
            sum = add_chunk(sum, span, place, read);
        }
        return sum;
    }

    /// Adds the chunks from `place` on, however many they are.
    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value add_all(Value sum, const BandSpan& span, int place,
                                               const Read& read) const {
        if (span.count <= float_sum_terms) {
            return add_run(sum, span, place, span.count, read);
        }
        Complex<double> total{sum.re, sum.im};
        for (; place < span.count; place += float_sum_terms) {
            const Value part =
                add_run({0, 0}, span, place, minimum(place + float_sum_terms, span.count), read);
            total = {total.re + part.re, total.im + part.im};
        }
        return {static_cast<float>(total.re), static_cast<float>(total.im)};
    }

    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value gather(int index, const Read& read) const {
        const BandSpan span = spans[index];
        return add_all({0, 0}, span, 0, read);
    }
};

#ifdef __CUDACC__

/// Most bands are short. So the first chunks of all a thread's bands come first, with no branch
/// between their loads. A thread keeps its bands' places in a register each, since the kernel's
/// limit is the rate of its loads.
template <class T, int Size, int Group, class Team>
struct Fused<Sized<Bands<T>, Size, Group>, Team> : FusedForm<Bands<T>, Team> {
    static constexpr int chunk = Bands<T>::chunk;
    static constexpr int padded = parts_of(Team::length, chunk) * chunk;
    static constexpr Content output = Bands<T>{Size}.after(Team::content);
    using Out = typename Team::template With<output>;

    static constexpr Demand demand{.scratch = line_scratch<Team>(padded),
                                   .computes = 2 * Out::registers <= Team::registers};

    __device__ Fused(const Bands<T>& arguments, const Launch& launch)
        : FusedForm<Bands<T>, Team>(arguments, launch) {
        static_assert(padded < 1 << 16);
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            const BandSpan span = arguments.spans[Out::index_within(point)];
            places_[point] = static_cast<unsigned>(span.count) << 16 | span.start;
        }
    }

    __device__ __forceinline__ void apply(Frame& /*frame*/, typename Team::Points& data) {
        const Bands<T> bands{Size, Group, nullptr, this->stage.weights};
        BandSpan spans[Out::points];
        int first_weight = Team::thread() * chunk;
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            asm volatile("" : "+r"(places_[point]));  // so that what follows from it is not kept
            spans[point] = {static_cast<int>(places_[point] & 0xFFFF),
                            static_cast<int>(places_[point] >> 16), first_weight};
            first_weight += spans[point].count * Group;
        }
        const auto read = share<Team, padded>(data);
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            data[point] = bands.add_chunk({0, 0}, spans[point], 0, read);
        }
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            const BandSpan& span = spans[point];
            if constexpr (padded <= Bands<T>::float_sum_terms) {
                data[point] = bands.add_run(data[point], span, chunk, span.count, read);
            } else {
                data[point] = bands.add_all(data[point], span, chunk, read);
            }
            data[point].im = output.is_real ? 0 : data[point].im;
        }
    }

private:
    unsigned places_[Out::points];
};

#endif

}  // namespace twiddle::detail::stages
