// What the stages of a view work with: the device, its memory, and FFT plans.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"
#include "fft/engine.hpp"
#include "render/engine.hpp"
#include "twiddle/render.hpp"

namespace twiddle::render {

/// Its owner closes the queue before it is dropped.
class Workspace {
public:
    /// Each scratch buffer grows to the largest size that has been requested.
    enum BufferId : std::uint8_t {
        cells,
        reals,
        bins,
        spectrum,
        canvas,
        weighted_canvas,
        sharp,
        half_blurred,
        taps,
        speeds,
        result,
        buffer_count
    };

    Workspace(const Device& device, const RenderOptions& options, std::size_t particles)
        : backend_(device.backend()),
          queue_(backend_->make_queue(options.stream)),
          checkpoint_(options.checkpoint),
          share_(options.share),
          engine_(device.is_gpu() ? make_gpu_renderer(particles, *backend_, *queue_)
                                  : make_cpu_renderer(particles, *backend_)) {}

    [[nodiscard]] detail::Backend& backend() const { return *backend_; }
    [[nodiscard]] const std::shared_ptr<detail::Queue>& queue() const { return queue_; }
    [[nodiscard]] RenderEngine& engine() const { return *engine_; }
    [[nodiscard]] const Share& share() const { return share_; }

    void checkpoint() const {
        if (checkpoint_) {
            checkpoint_();
        }
    }

    /// A scratch buffer of at least `count` elements. Its contents are undefined.
    template <class T>
    T* buffer(BufferId id, std::size_t count) {
        auto& [memory, bytes] = buffers_.at(id);
        if (count * sizeof(T) > bytes) {
            queue_->wait();
            memory.reset();
            bytes = 0;
            memory = backend_->allocate(count * sizeof(T));
            bytes = count * sizeof(T);
        }
        return detail::as<T>(memory);
    }

    template <class T>
    T* zeroed_buffer(BufferId id, std::size_t count) {
        T* const memory = buffer<T>(id, count);
        // On the CPU one thread would take a tenth of a view's time over it.
        detail::ThreadPool* const pool = backend_->is_gpu() ? nullptr : &detail::pool_of(*backend_);
        detail::for_ranges(pool, count, detail::mebibyte / sizeof(T),
                           [&](std::size_t first, std::size_t last) {
                               queue_->fill(memory + first, 0, (last - first) * sizeof(T));
                           });
        return memory;
    }

    /// Real 2-D transforms. Neither direction is normalised.
    void transform(Direction direction, int width, int height, int count, const void* in,
                   void* out) {
        constexpr std::size_t most_plans = 64;
        const std::tuple key{direction, width, height};
        if (!plans_.contains(key)) {
            if (plans_.size() == most_plans) {
                queue_->wait();
                plans_.clear();
            }
            const Shape shape{static_cast<std::size_t>(height), static_cast<std::size_t>(width)};
            const Norm norm = direction == Direction::forward ? Norm::backward : Norm::forward;
            plans_.emplace(key,
                           detail::make_fft_engine({shape, true, false, norm}, *backend_, *queue_));
        }
        plans_.at(key)->run({direction, static_cast<const std::byte*>(in),
                             static_cast<std::byte*>(out), static_cast<std::size_t>(count)});
    }

private:
    std::shared_ptr<detail::Backend> backend_;
    std::shared_ptr<detail::Queue> queue_;
    Checkpoint checkpoint_;
    Share share_;
    std::unique_ptr<RenderEngine> engine_;
    std::array<std::pair<detail::Memory, std::size_t>, buffer_count> buffers_;
    std::map<std::tuple<Direction, int, int>, std::unique_ptr<detail::FftEngine>> plans_;
};

}  // namespace twiddle::render
