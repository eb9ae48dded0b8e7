// Transforms of Height x Width points, which are too long for one block.
//
// A row of the batch is taken as a matrix. The first phase transforms its columns, multiplies by
// the twiddles and writes the matrix to a slot of a ring. The second transforms that matrix's rows.
// A block takes one tile, which is a few neighbouring lines of one phase, and keeps to it. So a
// thread meets the same elements of every row, and can hold their window, twiddles or totals.
//
// When both phases run at once, a ring of a few slots stays in the L2 cache, and device memory sees
// only the input and the output. Blocks then wait for each other, so the launch is cooperative.
#pragma once

#include "twiddle/detail/block_fft.cuh"
#include "twiddle/detail/two_phase.hpp"

namespace twiddle::detail {

/// A block's place in the grid, which gives its phase, group and tile.
template <bool IsChosen>
struct BlockPlace {
    __device__ static unsigned index() { return blockIdx.x; }
    __device__ static void choose(const Ring& /*ring*/) {}
};

/// Two blocks of the heavier first phase on one multiprocessor would hold up their groups. So the
/// blocks that start on each take the phases in turn, which saves a tenth of the time on an H100.
template <>
struct BlockPlace<true> {
    __device__ static unsigned& index() {
        __shared__ unsigned chosen;
        return chosen;
    }

    __device__ static void choose(const Ring& ring) {
        if (threadIdx.x == 0) {
            index() = ring.counters != nullptr ? draw(ring) : blockIdx.x;
        }
        __syncthreads();
    }

private:
    __device__ static unsigned draw(const Ring& ring) {
        unsigned multiprocessor = 0;
        asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
        unsigned* const tickets = ring.counters;
        unsigned phase =
            atomicAdd(tickets + 2 + multiprocessor % (Ring::place_counters - 2), 1) % 2;
        unsigned ticket = atomicAdd(tickets + phase, 1);
        if (ticket >= (phase == 0 ? ring.first_blocks : gridDim.x - ring.first_blocks)) {
            phase = 1 - phase;
            ticket = atomicAdd(tickets + phase, 1);
        }
        return phase == 0 ? ticket : gridDim.x - 1 - ticket;
    }
};

/// A tile of `Count` out of `Total` lines, with a team of threads for each line's FFT. A line's
/// elements are `Stride` apart. `PassesType` is a BlockPasses or a MixedPasses.
template <class PassesType, int Count, int Total, int Stride = Total>
struct Lines {
    using Passes = PassesType;
    using Points = Complex<float>[Passes::points];

    static constexpr int count = Count;
    static constexpr int total = Total;
    static constexpr int stride = Stride;
    static constexpr int tiles = parts_of(Total, Count);
    static constexpr int threads = Passes::threads * Count;
    static constexpr int elements = Passes::size / Passes::threads;
    /// A thread's elements of the whole transform are this far apart.
    static constexpr int step = Passes::threads * Stride;
    /// From one line's scratch memory to the next's. It puts half a warp in distinct banks.
    static constexpr int pitch = conflict_free_pitch(Passes::scratch_size, 16 / minimum(Count, 8));
    static_assert(Passes::passes > 1);

    /// A thread's line of the tile, and its place in that line's team.
    struct Place {
        int line;
        int thread;
    };

    /// Neighbouring threads take neighbouring lines, as accesses to the whole transform need.
    __device__ static Place across(int index) {
        if constexpr (Count > 8 && Passes::threads % 2 == 0) {
            return {index % 8 + index / 16 % (Count / 8) * 8,
                    index / 8 % 2 + index / (2 * Count) * 2};
        }
        return {index % Count, index / Count};
    }
    __device__ static Place along(int index) {
        return {index / Passes::threads, index % Passes::threads};
    }
    __device__ static Complex<float>* scratch(Place place) {
        return shared_values() + place.line * pitch;
    }
};

/// A thread's part in one phase. A thread with no line, or with one past the last, repeats the last
/// and writes nothing.
template <class LinesType, int BlockThreads, class Block, bool IsSecond>
struct Phase : LinesType {
    using Base = LinesType;
    using Passes = typename Base::Passes;
    using Place = typename Base::Place;

    static constexpr int number = IsSecond ? 2 : 1;
    static constexpr int block_threads = BlockThreads;

    /// The second phase counts from the grid's end, so neither depends on the other's blocks.
    __device__ static unsigned block() {
        return IsSecond ? gridDim.x - 1 - Block::index() : Block::index();
    }
    __device__ static unsigned group() { return block() / Base::tiles; }
    __device__ static int first_line() { return block() % Base::tiles * Base::count; }

    __device__ static bool has_line() {
        return Base::threads == BlockThreads || threadIdx.x < Base::threads;
    }
    __device__ static int index() { return has_line() ? threadIdx.x : Base::threads - 1; }
    __device__ static Place place() { return Base::across(index()); }
    __device__ static bool is_inside(Place at) {
        return Base::total % Base::count == 0 || first_line() + at.line < Base::total;
    }
    __device__ static bool writes() { return has_line() && is_inside(place()); }
    /// Among all the lines.
    __device__ static int line(Place at) {
        return is_inside(at) ? first_line() + at.line : Base::total - 1;
    }
    /// The index in the whole transform of the thread's first element.
    __device__ static int first_element() { return place().thread * Base::stride + line(place()); }

    /// All that follows the first gather.
    template <int Pass = 1>
    __device__ __forceinline__ static void later_passes(const Passes& fft,
                                                        typename Base::Points& data) {
        Complex<float>* const scratch = Base::scratch(place());
        fft.template butterflies<Pass>(data);
        if constexpr (Pass + 1 < Passes::passes) {
            __syncthreads();
            if (has_line()) {
                fft.template scatter<Pass>(data, scratch);
            }
            __syncthreads();
            fft.template gather<Pass + 1>(data, scratch);
            later_passes<Pass + 1>(fft, data);
        }
    }
};

/// How a transform is split: the passes of each phase, and the lines in each of its tiles.
/// The columns of real samples have symmetric transforms, so only half the rows are kept.
template <class ColumnPasses, int Columns, class RowPasses, int Rows, bool IsReal>
struct Split {
    static constexpr int height = ColumnPasses::size;
    static constexpr int width = RowPasses::size;
    static constexpr int size = height * width;
    static constexpr bool is_real = IsReal;
    static constexpr int kept_rows = IsReal ? height / 2 + 1 : height;
    static constexpr int block_threads =
        parts_of(maximum(ColumnPasses::threads * Columns, RowPasses::threads* Rows), warp_size) *
        warp_size;
    /// Choosing was slower for blocks that are alone on a multiprocessor, and for ragged tiles.
    using Block = BlockPlace<block_threads <= 256 && size == 1 << log2_of(size)>;
    using First = Phase<Lines<ColumnPasses, Columns, width>, block_threads, Block, false>;
    using Second = Phase<Lines<RowPasses, Rows, kept_rows, height>, block_threads, Block, true>;

    /// The whole block calls it first of all.
    __device__ static bool starts_first_phase(const Ring& ring) {
        Block::choose(ring);
        return Block::index() < ring.first_blocks;
    }

    /// Each row of the matrix in a slot starts a cache line.
    static constexpr int pitch = parts_of(width, 16) * 16;
    static constexpr TwoPhaseTraits traits{block_threads,
                                           static_cast<int>(sizeof(Complex<float>)) *
                                               maximum(First::pitch * Columns, Second::pitch* Rows),
                                           kept_rows * pitch, First::tiles, Second::tiles};
};

/// Shares out the registers of a kernel whose second phase keeps so many accumulators.
template <class SplitType, int Accumulators>
struct PhaseRegisters {
    using First = typename SplitType::First::Passes;
    using Second = typename SplitType::Second::Passes;

    static constexpr int first = 24 + 10 * First::passes + 2 * First::points;
    static constexpr int second = 8 + 10 * Second::passes + 2 * Second::points + Accumulators;
    /// It is better to spill a few than to leave a block alone on its multiprocessor.
    static constexpr int needed = maximum(first, second) * 5 / 6;
    static constexpr int min_blocks = maximum((needed <= 128   ? 512
                                               : needed <= 168 ? 384
                                                               : 256) /
                                                  SplitType::block_threads,
                                              1);
    static constexpr int registers =
        minimum(65536 / 128 / parts_of(SplitType::block_threads * min_blocks, 128), 256);
    static constexpr int first_spare = registers - first;
    static constexpr int second_spare = registers - second;
};

/// A block's walk through its group's rows and slots.
template <class SplitType, class PhaseType>
class RingCursor {
    static constexpr bool is_second = PhaseType::number == 2;

public:
    __device__ explicit RingCursor(const Ring& ring)
        : ring_(ring), row_(PhaseType::group() * ring.run), end_(min(row_ + ring.run, ring.rows)) {}

    [[nodiscard]] __device__ bool has_row() const { return row_ < end_; }
    [[nodiscard]] __device__ unsigned row() const { return row_; }
    /// The last row of the run stands for the one after it.
    [[nodiscard]] __device__ unsigned next_row() const { return min(row_ + 1, end_ - 1); }
    [[nodiscard]] __device__ Complex<float>* values() const {
        return ring_.values + std::size_t{slot()} * SplitType::traits.slot_values;
    }

    [[nodiscard]] __device__ RingCursor next() const {
        RingCursor later = *this;
        later.advance();
        return later;
    }
    __device__ void advance() {
        ++row_;
        if (++slot_ == ring_.slots) {
            slot_ = 0;
            ++round_;
        }
    }

    /// Waits until the other phase has done with the slot. A barrier must follow.
    __device__ void acquire() const {
        const unsigned target =
            is_second ? (round_ + 1) * SplitType::First::tiles : round_ * SplitType::Second::tiles;
        if (threadIdx.x == 0 && ring_.counters != nullptr) {
            for (unsigned count = 0; count < target;) {
                asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                             : "=r"(count)
                             : "l"(counter(!is_second))
                             : "memory");
            }
        }
    }

    /// Says that this block has done with the slot. A barrier must come before. It is left to the
    /// last warp, so that its fence and the first warp's wait take their time together.
    __device__ void release() const {
        if (threadIdx.x == SplitType::block_threads - 1 && ring_.counters != nullptr) {
            asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter(is_second))
                         : "memory");
        }
    }

private:
    [[nodiscard]] __device__ unsigned slot() const {
        return PhaseType::group() * ring_.slots + slot_;
    }
    [[nodiscard]] __device__ unsigned* counter(bool of_second) const {
        return ring_.counters + Ring::place_counters +
               (2 * slot() + of_second) * Ring::counter_pitch;
    }

    const Ring& ring_;
    unsigned row_;
    unsigned end_;
    unsigned slot_ = 0;
    unsigned round_ = 0;
};

/// The twiddles between the phases for one thread: those of its column at each of its bins.
template <class SplitType>
class ColumnTwiddles {
    using First = typename SplitType::First;
    static constexpr int bits = log2_of(First::elements);

public:
    __device__ ColumnTwiddles() : first_(root(First::place().thread)) {
#pragma unroll
        for (int bit = 0; bit < bits; ++bit) {
            steps_[bit] = root(First::Passes::threads << bit);
        }
    }

    __device__ __forceinline__ void rederive() { rederive_from(first_); }

    /// Each twiddle is a product of a few that are exact.
    __device__ __forceinline__ void apply(typename First::Points& data) const {
        Complex<float> twiddles[First::elements];
#pragma unroll
        for (int point = 0; point < First::elements; ++point) {
            twiddles[point] =
                point == 0 ? first_ : twiddles[point & (point - 1)] * steps_[__ffs(point) - 1];
            data[point] = data[point] * twiddles[point];
        }
    }

private:
    /// A float could not hold the angle well enough.
    __device__ static Complex<float> root(int bin) {
        double sine = 0;
        double cosine = 0;
        sincospi(First::line(First::place()) * bin * (-2.0 / SplitType::size), &sine, &cosine);
        return {static_cast<float>(cosine), static_cast<float>(sine)};
    }

    Complex<float> first_;
    Complex<float> steps_[maximum(bits, 1)];
};

/// The source gives a thread the elements `first_element() + point * step` of a row. It has:
///
///     spare_registers     those that it leaves of the phase's
///     fetch(row)          may start to read the row that it will load next
///     load(row, data)
template <class SplitType, class Source>
__device__ __forceinline__ void run_first_phase(const Ring& ring, Source& source) {
    using First = typename SplitType::First;
    using Passes = typename First::Passes;
    constexpr int spare = Source::spare_registers;

    RingCursor<SplitType, First> cursor{ring};
    source.fetch(cursor.row());
    const auto place = First::place();
    Passes fft{place.thread};
    ColumnTwiddles<SplitType> twiddles;
    for (; cursor.has_row(); cursor.advance()) {
        typename First::Points data;
        source.load(cursor.row(), data);
        source.fetch(cursor.next_row());
        if constexpr (spare < Passes::twiddle_registers) {
            fft.rederive_twiddles();
        }
        if constexpr (spare < Passes::twiddle_registers + 2 * First::elements) {
            twiddles.rederive();
        }
        fft.template butterflies<0>(data);
        if (First::has_line()) {
            fft.template scatter<0>(data, First::scratch(place));
        }
        cursor.acquire();
        __syncthreads();
        fft.template gather<1>(data, First::scratch(place));
        First::later_passes(fft, data);
        twiddles.apply(data);
        auto* const column = reinterpret_cast<float2*>(
            opaque(cursor.values() + (place.thread * SplitType::pitch + First::line(place))));
#pragma unroll
        for (int point = 0; point < First::elements; ++point) {
            const int bin = point * Passes::threads;
            if (First::writes() &&
                (bin + Passes::threads <= SplitType::kept_rows ||
                 (bin < SplitType::kept_rows && bin + place.thread < SplitType::kept_rows))) {
                __stcg(column + bin * SplitType::pitch,
                       make_float2(data[point].re, data[point].im));
            }
        }
        __syncthreads();
        cursor.release();
    }
}

/// Tells the L2 cache that it need never write back this block's rows of a slot.
template <class SplitType>
__device__ __forceinline__ void discard_tile([[maybe_unused]] const Complex<float>* slot) {
#if __CUDA_ARCH__ >= 800
    using Second = typename SplitType::Second;
    constexpr int line = 128 / sizeof(Complex<float>);
    const int end = min(Second::first_line() + Second::count, Second::total) * SplitType::pitch;
#pragma unroll
    for (int first = 0; first < Second::count * SplitType::pitch;
         first += SplitType::block_threads * line) {
        if (const int offset = Second::first_line() * SplitType::pitch + first + threadIdx.x * line;
            offset < end) {
            asm volatile("discard.global.L2 [%0], 128;" ::"l"(slot + offset) : "memory");
        }
    }
#endif
}

/// The sink takes a thread's bins `first_element() + point * step` of a row. It has:
///
///     spare_registers            those that it leaves of the phase's
///     store(row, data, writes)   if not `writes`, the bins must be dropped
///     finish()
template <class SplitType, class Sink>
__device__ __forceinline__ void run_second_phase(const Ring& ring, Sink& sink) {
    using Second = typename SplitType::Second;
    using Passes = typename Second::Passes;
    constexpr bool holds_next = Sink::spare_registers >= 2 * Second::elements;
    constexpr int spare = Sink::spare_registers - (holds_next ? 2 * Second::elements : 0);

    // Threads read along the rows, and change places at the first exchange.
    const auto reader = Second::along(Second::index());
    const Passes first_pass{reader.thread};
    Passes fft{Second::place().thread};
    float2 words[Second::elements];
    const auto read = [&](const Complex<float>* slot) {
        const auto* const row = reinterpret_cast<const float2*>(
            opaque(slot + (Second::line(reader) * SplitType::pitch + reader.thread)));
#pragma unroll
        for (int point = 0; point < Second::elements; ++point) {
            words[point] = __ldcg(row + point * Passes::threads);
        }
    };

    RingCursor<SplitType, Second> cursor{ring};
    cursor.acquire();
    __syncthreads();
    if constexpr (holds_next) {
        read(cursor.values());
    }
    for (; cursor.has_row(); cursor.advance()) {
        const auto next = cursor.next();
        if constexpr (!holds_next) {
            read(cursor.values());
        }
        typename Second::Points data;
#pragma unroll
        for (int point = 0; point < Second::elements; ++point) {
            data[point] = {words[point].x, words[point].y};
        }
        first_pass.template butterflies<0>(data);
        if (Second::has_line()) {
            first_pass.template scatter<0>(data, Second::scratch(reader));
        }
        if (holds_next && next.has_row()) {
            next.acquire();
        }
        __syncthreads();
        if (holds_next && next.has_row()) {
            read(next.values());
        }
        discard_tile<SplitType>(cursor.values());
        fft.template gather<1>(data, Second::scratch(Second::place()));
        // Tiles too large to read ahead have few slots, so it pays to hold each one briefly.
        if constexpr (!holds_next) {
            __syncthreads();
            cursor.release();
        }
        if constexpr (spare < Passes::twiddle_registers) {
            fft.rederive_twiddles();
        }
        Second::later_passes(fft, data);
        sink.store(cursor.row(), data, Second::writes());
        if (!holds_next && next.has_row()) {
            next.acquire();
        }
        __syncthreads();
        if constexpr (holds_next) {
            cursor.release();
        }
    }
    sink.finish();
}

}  // namespace twiddle::detail
