// The CPU executor. Threads take runs of frames. If a frame is so long that a worker for each
// thread would take too much memory there are fewer. If they are too few, or the frames are, all
// the threads share each frame instead.
#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "core/cpu_backend.hpp"
#include "pipeline/cpu/passes.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::pipeline {
namespace {

using detail::divide_up;
using detail::HostArray;
using detail::ThreadPool;

/// One thread's memory and forms. The alignment keeps threads off each other's cache lines.
class alignas(detail::memory_alignment) Worker {
public:
    Worker(const List& list, const Passes& passes)
        : passes_(passes),
          height_(list.height()),
          pitch_(2 * list.longest()),
          in_floats_(list.steps().empty() ? 0 : floats_of(list.steps().front().input)),
          out_floats_(floats_of(list.content())),
          line_(height_ * passes.frames * pitch_ + 2 * frame_padding),
          bundle_(passes.frames > 1 ? passes.frames * pitch_ : 0),
          work_(passes.work_size),
          reader_(list.source().make_cpu_form()) {
        for (const End<Writer>& sink : list.sinks()) {
            writers_.push_back(sink.make_cpu_form());
        }
    }

    [[nodiscard]] std::size_t bytes() const {
        std::size_t total = line_.span().size_bytes() + bundle_.span().size_bytes() +
                            work_.span().size_bytes() + reader_->bytes();
        for (const std::unique_ptr<Writer>& writer : writers_) {
            total += writer->bytes();
        }
        return total;
    }

    void run(std::uint64_t first, std::uint64_t last, const stages::Tracks& tracks,
             ThreadPool* pool) {
        reader_->share_with(pool);
        reader_->start_run();
        for (const std::unique_ptr<Writer>& writer : writers_) {
            writer->share_with(pool);
        }
        for (std::uint64_t next = first; next < last; next += height_ * passes_.frames) {
            if (passes_.frames == 1) {
                run_lone(tracks.frame_of(next), pool);
            } else {
                run_bundle(next, std::min<std::size_t>(passes_.frames, last - next), tracks);
            }
        }
    }

    void flush() {
        for (const std::unique_ptr<Writer>& writer : writers_) {
            writer->flush();
        }
    }

private:
    void run_lone(FrameId frame, ThreadPool* pool) {
        float* const result = place_for(frame, line_.data());
        Stored in = read(frame);
        const void* const output = writers_.front()->output(frame);
        LaneSet kept{1};
        for (const auto& pass : passes_.each) {
            float* const out = &pass == &passes_.each.back() ? result : line_.data();
            pass({in, out, work_.data(), pool, output, &frame, kept});
            if (kept.none()) {
                return;
            }
            in = {out};
        }
        for (std::size_t row = 0; row < height_; ++row) {
            write({frame.index + row, frame.track}, result + row * pitch_);
        }
    }

    void run_bundle(std::uint64_t first, std::size_t count, const stages::Tracks& tracks) {
        const auto line_of = [&](std::size_t lane) { return line_.data() + lane * pitch_; };
        const FrameId start = tracks.frame_of(first);
        const bool is_one_track = tracks.frame_of(first + count - 1).track == start.track;
        std::array<FrameId, cpu::most_lanes> frames;
        for (std::size_t lane = 0; lane < count; ++lane) {
            frames[lane] = is_one_track ? FrameId{start.index + lane, start.track}
                                        : tracks.frame_of(first + lane);
        }
        cpu::LaneRows<const float> inputs{};
        if (!is_one_track || !reader_->read_many(start, {inputs.data(), count}, line_.data())) {
            for (std::size_t lane = 0; lane < count; ++lane) {
                inputs[lane] = static_cast<const float*>(
                    reader_->read(frames[lane], line_of(lane), false).data);
            }
        }
        LaneSet kept{(1U << count) - 1};
        std::fill(inputs.begin() + count, inputs.end(), inputs[0]);
        if (passes_.weights.empty()) {
            bundles_.pack(inputs, in_floats_, bundle_.data());
        } else {
            bundles_.pack_weighted(inputs, in_floats_, passes_.weights.data(), bundle_.data());
        }
        for (const auto& pass : passes_.each) {
            pass({{bundle_.data()},
                  bundle_.data(),
                  work_.data(),
                  nullptr,
                  nullptr,
                  frames.data(),
                  kept});
        }
        if (is_one_track && kept == LaneSet{(1U << passes_.frames) - 1} && writers_.size() == 1 &&
            writers_.front()->write_bundle(start.track, bundle_.data())) {
            return;
        }
        cpu::LaneRows<float> results{};
        for (std::size_t lane = 0; lane < passes_.frames; ++lane) {
            results[lane] = kept[lane] ? place_for(frames[lane], line_of(lane)) : line_of(lane);
        }
        bundles_.unpack(bundle_.data(), out_floats_, results);
        for (std::size_t lane = 0; lane < count; ++lane) {
            if (kept[lane]) {
                write(frames[lane], results[lane]);
            }
        }
    }

    /// Where a frame's result goes: straight to the output if it can, and else to `line`.
    float* place_for(FrameId frame, float* line) {
        float* const destination =
            writers_.size() == 1 && height_ == 1 ? writers_.front()->destination(frame) : nullptr;
        return destination != nullptr ? destination : line;
    }

    void write(FrameId frame, const float* values) {
        for (const std::unique_ptr<Writer>& writer : writers_) {
            writer->write(frame, values);
        }
    }

    Stored read(FrameId frame) {
        if (height_ == 1) {
            return reader_->read(frame, line_.data(), passes_.takes_integers);
        }
        for (std::size_t row = 0; row < height_; ++row) {
            float* const line = line_.data() + row * pitch_;
            if (const void* const data = reader_->read({frame.index + row}, line, false).data;
                data != line) {
                std::copy_n(static_cast<const float*>(data), pitch_, line);
            }
        }
        return {line_.data()};
    }

    const Passes& passes_;
    const cpu::BundleKernels<float>& bundles_ = cpu::bundle_kernels<float>();
    std::size_t height_;
    std::size_t pitch_;
    std::size_t in_floats_;
    std::size_t out_floats_;
    HostArray<float> line_;  // for each row of a 2-D frame, or each frame of a bundle
    HostArray<float> bundle_;
    HostArray<float> work_;
    std::unique_ptr<Reader> reader_;
    std::vector<std::unique_ptr<Writer>> writers_;
};

class CpuExecutor final : public Executor {
public:
    CpuExecutor(const List& list, ThreadPool* pool) : list_(list), pool_(pool), passes_(list) {
        constexpr std::size_t memory_budget = 160 * detail::mebibyte;
        workers_.push_back(std::make_unique<Worker>(list, passes_));
        workers_.resize(std::clamp<std::size_t>(memory_budget / workers_.front()->bytes(), 1,
                                                pool != nullptr ? pool->size() : 1));
    }

    [[nodiscard]] Method method() const override { return Method::cpu; }

    [[nodiscard]] std::string explain() const override {
        return "on the CPU, where each frame stays in the cache through all the stages";
    }

    void run(Frames frames, const stages::Tracks& tracks) override {
        // A run takes some 40 microseconds, which is worth waking a thread for.
        constexpr std::size_t samples_per_run = std::size_t{1} << 16;
        const std::size_t granule = std::lcm(list_.granule(), passes_.frames);
        // A reducer hands over its totals whenever the track changes, so where tracks are many a
        // thread takes a whole one.
        const std::size_t track = tracks.frames.value();
        const std::size_t least = frames.count >= 2 * workers_.size() * track ? track : 1;
        const std::size_t run =
            detail::round_up(std::max(divide_up(samples_per_run, list_.longest()), least), granule);
        const std::size_t threads = std::min(workers_.size(), divide_up(frames.count, run));
        constexpr std::size_t long_frame = std::size_t{1} << 18;
        if (threads == 1 || (list_.longest() >= long_frame && 2 * threads <= pool_->size())) {
            workers_.front()->run(frames.first, frames.end(), tracks, pool_);
            return;
        }
        std::atomic<std::uint64_t> next = frames.first;
        pool_->for_each(threads, [&](std::size_t index, unsigned /*thread*/) {
            std::unique_ptr<Worker>& worker = workers_[index];
            if (!worker) {
                worker = std::make_unique<Worker>(list_, passes_);
            }
            for (auto first = next.fetch_add(run); first < frames.end();
                 first = next.fetch_add(run)) {
                worker->run(first, std::min(first + run, frames.end()), tracks, nullptr);
            }
        });
    }

    void flush() override {
        for (const std::unique_ptr<Worker>& worker : workers_) {
            if (worker) {
                worker->flush();
            }
        }
    }

private:
    const List& list_;
    ThreadPool* pool_;
    Passes passes_;
    std::vector<std::unique_ptr<Worker>> workers_;  // each but the first is made at first need
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(const List& list, ThreadPool* pool) {
    return std::make_unique<CpuExecutor>(list, pool);
}

}  // namespace twiddle::pipeline
