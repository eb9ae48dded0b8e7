#include "core/plan_queue.hpp"

#include "core/allocation.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

PlanQueue::PlanQueue(const Device& device, CudaStream stream, const char* what)
    : what_(what), backend_(device.backend()), queue_(backend_->make_queue(stream)) {}

PlanQueue::Ends PlanQueue::begin_push(const Region& input, const Output& output) {
    refuse_capture(*queue_, what_);
    return begin_call(input, output);
}

PlanQueue::Ends PlanQueue::begin_call(const Region& input, const Output& output) {
    const Region& view = output.view;
    if (view.allocation && view.element_bytes != output.format.sample_bytes()) {
        const std::string real = output.format.component == Component::f32 ? "float" : "double";
        throw ArgumentError(concat(what_, " gives ", output.format.is_complex ? "complex" : "real",
                                   " values here, so its output must be a view of ",
                                   output.format.is_complex ? "std::complex<" + real + ">" : real));
    }
    if (view.shape.size() < output.count) {
        throw ArgumentError(concat(what_, " would write ", output.count,
                                   " values, but its output holds ", view.shape.size()));
    }
    const bool reads = input.bytes() != 0;
    const bool writes = output.count != 0;
    if (reads) {
        check_device(input, *backend_);
    }
    if (writes) {
        check_device(view, *backend_);
    }
    if (reads && writes && overlap(input, view)) {
        throw ArgumentError(
            concat("the input and the output overlap; give ", what_, " two buffers"));
    }
    return {reads ? acquire(input, queue_, Access::read) : nullptr,
            writes ? acquire(view, queue_, Access::write) : nullptr};
}

PlanQueue::Rows PlanQueue::rows_of(const Region& view, const Format& format) const {
    const std::size_t rank = view.shape.rank();
    const std::size_t row_bytes = rank == 0 ? 0 : view.shape[rank - 1] * view.element_bytes;
    const std::size_t alignment =
        backend_->is_gpu() ? format.sample_bytes() : format.component_bytes();
    if (rank == 0 || row_bytes % format.sample_bytes() != 0 ||
        (view.bytes() != 0 && reinterpret_cast<std::uintptr_t>(view.address()) % alignment != 0)) {
        throw ArgumentError(concat(what_, " takes whole, aligned ", to_string(format),
                                   " samples along the last axis, which this view of shape ",
                                   to_string(view.shape), " does not hold"));
    }
    return {Shape{view.shape.extents().first(rank - 1)}.size(), row_bytes / format.sample_bytes()};
}

}  // namespace twiddle::detail
