// The kernels of the staged executor for the stages that work on more than one value. Each is the
// body of `for_each_in_rows`.
#pragma once

#include "pipeline/gpu/catalog.cuh"
#include "twiddle/detail/stages/peak.hpp"

namespace twiddle::pipeline {

/// Applies the tile's maps in place, for a step that needs the values as they are.
struct ApplyMaps {
    Tile tile;

    __device__ void operator()(unsigned row, int index) const {
        tile.at(row, index) = tile.read(row, index);
    }
};

/// Makes half a spectrum whole, and conjugates it for an inverse transform.
struct MirrorAndConjugate {
    int size;

    template <class Read>
    [[nodiscard]] __device__ Value gather(int index, const Read& read) const {
        const Value bin = read(min(index, size - index));
        return {bin.re, index == 0 || 2 * index == size ? 0 : 2 * index < size ? -bin.im : bin.im};
    }
};

/// Gives each value of another tile the stage's `gather` of this one.
template <class Stage>
struct Reshape {
    Stage stage;
    Tile from;
    Tile to;

    __device__ void operator()(unsigned row, int index) const {
        const auto read = [&](int place) {
            return place < from.length ? from.read(row, place) : Value{0, 0};
        };
        to.write(row, index, stage.gather(index, read));
    }
};

struct ApplyFormula {
    stages::Formula stage;
    Tile from;
    Tile to;

    __device__ void operator()(unsigned row, int index) const {
        to.write(row, index, stage.apply(from.read(row, index), index));
    }
};

struct ApplyMix {
    stages::Mix stage;
    Tile from;
    Tile to;

    __device__ void operator()(unsigned row, int index) const {
        to.write(
            row, index,
            stages::Mix::turned(from.read(row, index), stage.phase_at(from.frame(row), index)));
    }
};

/// A thread adds up one of a row's `shares` interleaved sets of values.
struct SumRows {
    Tile tile;
    int shares;
    detail::Complex<double>* sums;

    __device__ void operator()(unsigned row, int share) const {
        detail::Complex<double> sum{0, 0};
        for (int index = share; index < tile.length; index += shares) {
            const Value value = tile.read(row, index);
            sum = {sum.re + value.re, sum.im + value.im};
        }
        stages::add_to(&sums[row].re, sum.re);
        stages::add_to(&sums[row].im, sum.im);
    }
};

/// The same for frames that are still stored samples. A row's shares are whole warps.
struct SumSamples {
    stages::Samples samples;
    stages::Tracks tracks;
    std::uint64_t first_row;
    int size;
    int shares;
    detail::Complex<double>* sums;

    __device__ void operator()(unsigned row, int share) const {
        const std::int64_t start = samples.start_of(tracks.frame_of(first_row + row));
        detail::Complex<double> sum{0, 0};
        detail::visit_component(samples.format.component, [&]<class Stored>(Stored /*zero*/) {
#pragma unroll 8
            for (int index = share; index < size; index += shares) {
                const Value value = samples.at<Stored>(start + index);
                sum = {sum.re + value.re, sum.im + value.im};
            }
        });
        for (int distance = detail::warp_size / 2; distance > 0; distance /= 2) {
            sum = {sum.re + __shfl_xor_sync(~0U, sum.re, distance),
                   sum.im + __shfl_xor_sync(~0U, sum.im, distance)};
        }
        if (share % detail::warp_size == 0) {
            stages::add_to(&sums[row].re, sum.re);
            stages::add_to(&sums[row].im, sum.im);
        }
    }
};

struct SubtractMeans {
    const detail::Complex<double>* sums;
    Tile from;
    Tile to;

    __device__ void operator()(unsigned row, int index) const {
        to.write(row, index, from.read(row, index) - stages::Detrend::mean(sums[row], from.length));
    }
};

/// A thread for each row.
struct FlagNonFinite {
    Tile tile;
    stages::SkipNonFinite stage;
    std::uint8_t* dropped;

    __device__ void operator()(unsigned row, int /*task*/) const {
        const bool drops = tile.has(row) && !stages::SkipNonFinite::keeps(tile.read(row, 0));
        if (drops) {
            stages::add_to(stage.skipped + tile.frame(row).track, stages::Count{1});
        }
        dropped[row] = drops || !tile.has(row) ? 1 : 0;
    }
};

/// A thread for each bin of each run of frames.
template <>
struct Staged<stages::Reduce> {
    static constexpr unsigned run_frames = 32;

    stages::Reduce stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return (tile.rows + run_frames - 1) / run_frames; }
    [[nodiscard]] int tasks() const { return tile.length; }

    __device__ void operator()(unsigned run_index, int bin) const {
        const unsigned end = min((run_index + 1) * run_frames, tile.rows);
        for (unsigned first = run_index * run_frames; first < end;) {
            unsigned last = are_together(first, end - 1) ? end : first + 1;
            while (last < end && are_together(first, last)) {
                ++last;
            }
            reduce(first, last, bin);
            first = last;
        }
    }

private:
    [[nodiscard]] __device__ bool are_together(unsigned row, unsigned other_row) const {
        const stages::FrameId one = tile.frame(row);
        const stages::FrameId other = tile.frame(other_row);
        return one.track == other.track &&
               stage.groups.group_of(one) == stage.groups.group_of(other);
    }

    __device__ void reduce(unsigned first, unsigned last, int bin) const {
        stages::BinRun run;
        unsigned gathered = 0;
        unsigned max_row = 0;
#pragma unroll 4
        for (unsigned row = first; row < last; ++row) {
            const float value = tile.read(row, bin).re;
            if (tile.has(row)) {
                max_row = run.add<stages::Keep::times>(value) || gathered == 0 ? row : max_row;
                ++gathered;
            }
        }
        if (gathered == 0) {
            return;
        }
        const stages::FrameId frame = tile.frame(max_row);
        const stages::Reduce own = stage.of_track(frame.track);
        own.publish_traces(bin, run);
        if (own.keep == stages::Keep::times) {
            const std::size_t group = own.groups.group_of(frame);
            own.publish_times(bin, run, frame, group);
            if (bin == 0) {
                own.publish_frames(group, gathered);
            }
        }
    }
};

/// A thread for each number of each run of frames. A run may have to be a whole group.
template <class T>
struct Staged<stages::Accumulate<T>> {
    stages::Accumulate<T> stage;
    Tile tile;

    [[nodiscard]] __host__ __device__ unsigned run_frames() const {
        return stage.gathers_whole ? stage.every.value() : 32;
    }
    [[nodiscard]] unsigned rows() const { return (tile.rows + run_frames() - 1) / run_frames(); }
    [[nodiscard]] int tasks() const { return tile.length * stage.parts; }

    __device__ void operator()(unsigned run, int number) const {
        stages::visit_reduction(stage.how,
                                [&]<stages::Reduction How> { gather<How>(run, number); });
    }

private:
    template <stages::Reduction How>
    __device__ void gather(unsigned run, int number) const {
        const unsigned end = min((run + 1) * run_frames(), tile.rows);
        const auto read = [&](unsigned row) {
            const Value value = tile.read(row, number / stage.parts);
            return number % stage.parts == 0 ? value.re : value.im;
        };
        for (unsigned row = run * run_frames(); row < end;) {
            const std::size_t group = stage.row_of(tile.frame(row));
            float total = read(row);
            for (++row; row < end && stage.row_of(tile.frame(row)) == group; ++row) {
                total = stages::combine<How>(total, read(row));
            }
            stage.template publish<How>(group, number, total);
        }
    }
};

/// A thread for each value of each run of frames.
template <>
struct Staged<stages::CrossSum> {
    static constexpr unsigned run_frames = 32;

    stages::CrossSum stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return (tile.rows + run_frames - 1) / run_frames; }
    [[nodiscard]] int tasks() const { return tile.length; }

    __device__ void operator()(unsigned run, int index) const {
        const unsigned end = min((run + 1) * run_frames, tile.rows);
        for (unsigned row = run * run_frames; row < end;) {
            const std::size_t totals = stage.row_of(tile.frame(row));
            Value sum{0, 0};
            for (; row < end && stage.row_of(tile.frame(row)) == totals; row += 2) {
                sum = sum + stage.product(tile.read(row, index), tile.read(row + 1, index));
            }
            stage.publish<stages::Reduction::sum>(totals, 2 * index, sum.re);
            stage.publish<stages::Reduction::sum>(totals, 2 * index + 1, sum.im);
        }
    }
};

/// The steps of finding peaks, which keep each frame's highest key where its index will go.
struct FindPeaks {
    enum class Step : std::uint8_t { clear, raise, publish };

    stages::Peak stage;
    Tile tile;
    Step step;
    int shares;  ///< interleaved sets of a row's values, with a thread for each

    __device__ void operator()(unsigned row, int share) const {
        const std::size_t place = stage.place_of(tile.frame(row));
        stages::Count highest = 0;
        if (step == Step::clear) {
            stage.indices[place] = highest;
        } else if (step == Step::publish) {
            stage.publish(place, stage.indices[place]);
        } else {
            for (int index = share; index < tile.length; index += shares) {
                highest = max(highest, stages::Peak::key(tile.read(row, index).re, index));
            }
            stages::raise_to(stage.indices + place, highest);
        }
    }
};

}  // namespace twiddle::pipeline
