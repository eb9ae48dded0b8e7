#include <algorithm>

#include "core/scratch.hpp"
#include "fft/gpu/strided_copy.hpp"
#include "fft/gpu/transform.hpp"
#include "fft/strided.hpp"
#include "twiddle/cuda_libraries.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

/// cuFFT transforms the complex columns of a matrix where they lie. Any other layout goes through
/// the engine of packed rows, with a tiled copy on each side that is not packed.
class GpuStridedFft final : public StridedFftEngine {
public:
    GpuStridedFft(const FftProblem& problem, FftEngine& packed, gpu::GpuBackend& backend,
                  gpu::StreamQueue& queue)
        : problem_(problem),
          packed_(packed),
          queue_(queue),
          in_rows_(backend, queue),
          out_rows_(backend, queue) {
        // On an H100 a longer column takes cuFFT more time than the two copies do.
        constexpr std::size_t longest_column = 8192;
        const std::size_t length = problem.shape.size();
        if (!problem.is_real && problem.shape.rank() == 1 && length > 1 &&
            length <= longest_column && has_cufft()) {
            columns_ = gpu::make_cufft_columns(problem, backend, queue);
        }
    }

    void run(const StridedCall& call) override {
        const BatchLayout layout = as_rows(call.in_layout, call.out_layout, call.axes);
        if (prepare_columns(call, layout)) {
            columns_->launch({call.direction, call.in, call.out, layout.in.rows.size});
        } else {
            through_rows(call, layout);
        }
    }

private:
    /// Returns whether cuFFT can take the batch in one launch.
    bool prepare_columns(const StridedCall& call, const BatchLayout& layout) {
        const std::size_t columns = layout.in.rows.size;
        if (!columns_ || !layout.in.is_columns() || !layout.out.is_columns() ||
            columns * problem_.input_bytes(call.direction, false) > gpu::max_launch_bytes) {
            return false;
        }
        try {
            columns_->prepare(call.direction, columns, call.in == call.out);
            return true;
        } catch (const MemoryError&) {
            return false;  // The copies need less room than its work area.
        }
    }

    void through_rows(const StridedCall& call, const BatchLayout& layout) {
        constexpr std::size_t piece_bytes = 64 * mebibyte;
        const std::size_t in_bytes = problem_.input_bytes(call.direction, false);
        const std::size_t out_bytes = problem_.output_bytes(call.direction, false);
        const std::size_t rows = layout.in.rows.size;
        const std::size_t each =
            std::clamp<std::size_t>(piece_bytes / std::min(in_bytes, out_bytes), 1, rows);
        const bool gathers = !layout.in.is_packed();
        const bool scatters = !layout.out.is_packed();
        // Complex rows are gathered to where their results go, and transformed in place.
        in_rows_.reserve(gathers && problem_.is_real ? each * in_bytes : 0);
        out_rows_.reserve(scatters ? each * out_bytes : 0);
        packed_.reserve(call.direction, each);
        if (rows % each != 0) {
            packed_.reserve(call.direction, rows % each);
        }
        for (std::size_t first = 0; first < rows; first += each) {
            const std::size_t count = std::min(each, rows - first);
            std::byte* const results = scatters ? out_rows_.use() : call.out + first * out_bytes;
            if (gathers) {
                std::byte* const copy = problem_.is_real ? in_rows_.use() : results;
                gpu::gather_rows(queue_,
                                 {layout.in, in_bytes / layout.in.points.size, first, count},
                                 call.in, copy);
                packed_.run({call.direction, copy, results, count});
            } else {
                packed_.run({call.direction, call.in + first * in_bytes, results, count});
            }
            if (scatters) {
                gpu::scatter_rows(queue_,
                                  {layout.out, out_bytes / layout.out.points.size, first, count},
                                  results, call.out);
            }
        }
    }

    FftProblem problem_;
    FftEngine& packed_;
    gpu::StreamQueue& queue_;
    std::unique_ptr<gpu::Transform> columns_;
    detail::Scratch in_rows_;
    detail::Scratch out_rows_;
};

}  // namespace

std::unique_ptr<StridedFftEngine> make_gpu_strided_fft(const FftProblem& problem, FftEngine& packed,
                                                       Backend& backend, Queue& queue) {
    return std::make_unique<GpuStridedFft>(problem, packed, gpu::gpu_backend(backend),
                                           gpu::stream_queue(queue));
}

}  // namespace twiddle::detail
