#include "dsp/loops.hpp"

#include "core/clones.hpp"
#include "core/sizes.hpp"

namespace twiddle::detail {
namespace {

template <class Body>
TWIDDLE_ALSO_FOR_AVX2 void run_range(const Body& shared_body, std::size_t first, std::size_t last) {
    const Body body = shared_body;
    for (std::size_t index = first; index < last; ++index) {
        body(index);
    }
}

}  // namespace

void run_loop(const pipeline::Target& target, const Loop& loop, std::size_t count,
              std::size_t cost) {
    constexpr std::size_t cost_of_a_task = std::size_t{1} << 18;
    if (count == 0) {
        return;
    }
    if (target.backend.is_gpu()) {
        run_loop_on_gpu(target.queue, loop, count);
        return;
    }
    for_ranges(target.pool, count, divide_up(cost_of_a_task, cost),
               [&](std::size_t first, std::size_t last) {
                   std::visit([=](const auto& body) { run_range(body, first, last); }, loop);
               });
}

}  // namespace twiddle::detail
