#include "dsp/stream_plan.hpp"

#include <utility>

#include "core/allocation.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

StreamPlan::StreamPlan(const Device& device, CudaStream stream, const char* what,
                       pipeline::List list)
    : what_(what),
      is_real_(list.content().is_real),
      backend_(device.backend()),
      queue_(backend_->make_queue(stream)),
      pipeline_(std::move(list), {*backend_, *queue_}, dsp_catalog) {}

StreamPlan::Ends StreamPlan::begin_call(const Region& input, const Region& output,
                                        std::uint64_t count) {
    refuse_capture(*queue_, what_);
    if (output.allocation && output.element_bytes != value_bytes()) {
        throw ArgumentError(concat(what_, " gives ", is_real_ ? "real" : "complex",
                                   " values here, so its output must be a view of ",
                                   is_real_ ? "float" : "std::complex<float>"));
    }
    if (output.shape.size() < count) {
        throw ArgumentError(concat(what_, " would write ", count, " values, but its output holds ",
                                   output.shape.size()));
    }
    const bool reads = input.bytes() != 0;
    const bool writes = count != 0;
    if (reads) {
        check_device(input, *backend_);
    }
    if (writes) {
        check_device(output, *backend_);
    }
    if (reads && writes && overlap(input, output)) {
        throw ArgumentError(
            concat("the input and the output overlap; give ", what_, " two buffers"));
    }
    return {reads ? acquire(input, queue_, Access::read) : nullptr,
            writes ? acquire(output, queue_, Access::write) : nullptr};
}

void StreamPlan::run(const pipeline::StoredPiece& piece, pipeline::Frames frames) {
    pipeline_.get<stages::Samples>().piece = piece;
    pipeline_.run(frames);
}

}  // namespace twiddle::detail
