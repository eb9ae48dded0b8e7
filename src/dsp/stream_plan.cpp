#include "dsp/stream_plan.hpp"

#include <utility>

#include "dsp/catalog.hpp"

namespace twiddle::detail {

StreamPlan::StreamPlan(const Device& device, CudaStream stream, const char* what,
                       pipeline::List list)
    : is_real_(list.content().is_real),
      work_(device, stream, what),
      pipeline_(std::move(list), {backend(), queue()}, dsp_catalog) {}

void StreamPlan::run(const pipeline::StoredPiece& piece, pipeline::Frames frames) {
    pipeline_.get<stages::Samples>().piece = piece;
    pipeline_.run(frames);
}

}  // namespace twiddle::detail
