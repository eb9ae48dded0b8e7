#include "pipeline/runner.hpp"

#include <algorithm>
#include <utility>

#include "core/cpu_backend.hpp"

namespace twiddle::pipeline {

Target::Target(detail::Backend& device, detail::Queue& work_queue)
    : Target(device, work_queue, device.is_gpu() ? nullptr : &detail::pool_of(device)) {}

Runner::Runner(List list, const Target& target, GetCatalog catalog) : list_(std::move(list)) {
    if (target.backend.is_gpu() && list_.source().type == typeid(stages::Polyphase)) {
        auto& source = get<stages::Polyphase>();
        weights_ = target.backend.upload(
            std::as_bytes(std::span{source.weights, source.weights + source.taps * source.size}));
        source.weights = detail::as<float>(weights_);
    }
    executor_ = target.backend.is_gpu() ? make_gpu_executor(list_, target, catalog())
                                        : make_cpu_executor(list_, target.pool);
}

void Runner::run(Frames frames, std::size_t tracks) {
    if (frames.count == 0 || tracks == 0) {
        return;
    }
    if (list_.has_tracks()) {
        executor_->run({0, frames.count * tracks},
                       {true, frames.first, stages::Divisor{frames.count}});
    } else {
        executor_->run(frames, {});
    }
}

void finish_totals(const Target& target, const stages::FinishTotals& totals) {
    if (target.backend.is_gpu()) {
        finish_totals_on_gpu(target.queue, totals);
        return;
    }
    for (std::size_t track = 0; track < totals.tracks; ++track) {
        for (std::size_t group = 0; group < totals.groups; ++group) {
            for (std::size_t index = 0; index < totals.length; ++index) {
                totals(track, group, index);
            }
        }
    }
}

void join_groups(const Target& target, const stages::Groups& groups, std::size_t count,
                 std::size_t factor) {
    // Each round reads groups that no earlier round has written, and writes groups that they have
    // read. So it works in place, and the cells of one round can go in any order.
    const std::size_t joined = detail::divide_up(count, factor);
    for (std::size_t first = 0; first < joined;) {
        const std::size_t last = std::min(std::max<std::size_t>(first * factor, 1), joined);
        const stages::JoinGroups join{groups, count, factor, first};
        const std::size_t cells = (last - first) * groups.columns;
        if (target.backend.is_gpu()) {
            join_on_gpu(target.queue, join, cells);
        } else {
            for (std::size_t cell = 0; cell < cells; ++cell) {
                join(cell);
            }
        }
        first = last;
    }
}

}  // namespace twiddle::pipeline
