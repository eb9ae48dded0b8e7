// Sources and sinks as the CPU executor runs them. Each thread has its own form of each. A frame is
// an array of floats: one for each real value, and two for each complex one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/thread_pool.hpp"
#include "twiddle/detail/stages/cross.hpp"
#include "twiddle/detail/stages/histogram.hpp"
#include "twiddle/detail/stages/peak.hpp"
#include "twiddle/detail/stages/polyphase.hpp"
#include "twiddle/detail/stages/reduce.hpp"
#include "twiddle/detail/stages/samples.hpp"
#include "twiddle/detail/stages/store.hpp"

namespace twiddle::pipeline {

using detail::stages::FrameId;

/// A sink may read this many values past the end of a frame, for the sake of its vector loops.
inline constexpr std::size_t frame_padding = 64;

/// A frame where it lies. Unless its numbers are floats, their zero point is still in them.
struct Stored {
    const void* data;
    Component component = Component::f32;
};

class Form {
public:
    virtual ~Form() = default;

    /// The threads that may share the work on each frame from now on, or null.
    void share_with(detail::ThreadPool* pool) { pool_ = pool; }
    /// About how much memory it takes, where that grows with the frame.
    [[nodiscard]] virtual std::size_t bytes() const { return 0; }

protected:
    /// Calls `body(first, last)` on ranges that cover so many values.
    template <class Body>
    void for_values(std::size_t count, const Body& body) const {
        constexpr std::size_t values_per_task = std::size_t{1} << 15;
        detail::for_ranges(pool_, count, values_per_task, body);
    }

private:
    detail::ThreadPool* pool_ = nullptr;
};

class Reader : public Form {
public:
    /// Is called before each run of frames, since the stage may point at other samples by then.
    virtual void start_run() {}
    /// Gives a frame, in `line` unless it lies ready somewhere else. If the caller `takes_integers`
    /// those of 8 or 16 bits count as ready.
    virtual Stored read(FrameId frame, float* line, bool takes_integers) = 0;
    /// Gives so many consecutive frames of a track as floats, if it can do that at once. `line` has
    /// room for them all.
    virtual bool read_many(FrameId /*first*/, std::span<const float*> /*frames*/, float* /*line*/) {
        return false;
    }
};

class Writer : public Form {
public:
    /// Where the whole frame is wanted, if anywhere, so that the last step can put it there.
    virtual float* destination(FrameId /*frame*/) { return nullptr; }
    /// Where it will write what it keeps of the frame, if that is worth fetching ahead.
    [[nodiscard]] virtual const void* output(FrameId /*frame*/) const { return nullptr; }
    virtual void write(FrameId frame, const float* values) = 0;
    /// Takes a full bundle of one track's frames, if it can do that at once.
    virtual bool write_bundle(unsigned /*track*/, const float* /*bundle*/) { return false; }
    /// Hands over all that it has gathered.
    virtual void flush() {}
};

// A form refers to its stage, which must outlive it. `length` counts the values of a frame.

std::unique_ptr<Reader> make_reader(const detail::stages::Samples& stage, std::size_t length);
std::unique_ptr<Reader> make_reader(const detail::stages::Polyphase& stage, std::size_t length);
std::unique_ptr<Reader> make_reader(const detail::stages::PairedSamples& stage, std::size_t length);
template <class T, bool Adds>
std::unique_ptr<Writer> make_writer(const detail::stages::Output<T, Adds>& stage,
                                    std::size_t length);
std::unique_ptr<Writer> make_writer(const detail::stages::Reduce& stage, std::size_t length);
std::unique_ptr<Writer> make_writer(const detail::stages::Histogram& stage, std::size_t length);
template <class T>
std::unique_ptr<Writer> make_writer(const detail::stages::Accumulate<T>& stage, std::size_t length);
std::unique_ptr<Writer> make_writer(const detail::stages::CrossSum& stage, std::size_t length);
std::unique_ptr<Writer> make_writer(const detail::stages::Peak& stage, std::size_t length);

}  // namespace twiddle::pipeline
