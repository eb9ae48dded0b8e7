#include "modem/engine.hpp"

#include <algorithm>
#include <future>
#include <vector>

#include "modem/cpu/forms.hpp"

namespace twiddle::modem {

using detail::stages::Fft;
using detail::stages::Ifft;

ModemEngine::ModemEngine(const Geometry& geometry, const Tables& tables,
                         const pipeline::Target& target)
    : geometry_(geometry), target_(target) {
    // A GPU loads its kernels now, so that no later call waits for that. They may first have to be
    // compiled, which takes seconds each, so each has a thread.
    if (target.backend.is_gpu()) {
        std::vector<std::future<void>> loads;
        for (const Job job : {Job::modulate, Job::hard, Job::soft, Job::loopback}) {
            loads.push_back(std::async(std::launch::async, [&, job] { route_for(job, tables); }));
        }
        std::ranges::for_each(loads, &std::future<void>::get);
    }
}

template <class Source, class Sink, class... Steps>
ModemEngine::Route ModemEngine::make_route(const Tables& tables) const {
    pipeline::List list{Source{{tables}}, geometry_.size, geometry_.height()};
    (list.then(Steps{}), ...).into(Sink{{tables}});
    Route route{std::make_unique<pipeline::Runner>(std::move(list), target_, modem_catalog)};
    route.source = &route.pipeline->get<Source>();
    route.sink = &route.pipeline->get<Sink>();
    return route;
}

ModemEngine::Route& ModemEngine::route_for(Job job, const Tables& tables) {
    Route& route = routes_.at(static_cast<std::size_t>(job == Job::points ? Job::soft : job));
    if (route.pipeline) {
        return route;
    }
    switch (job) {
        case Job::modulate: return route = make_route<MapCarriers, AddPrefix, Ifft>(tables);
        case Job::hard: return route = make_route<DropPrefix, Demap<true>, Fft>(tables);
        case Job::loopback: return route = make_route<MapCarriers, Demap<false>, Ifft, Fft>(tables);
        default: return route = make_route<DropPrefix, DemapValues, Fft>(tables);
    }
}

void ModemEngine::run(const Tables& tables, const Batch& batch) {
    constexpr unsigned most_frames = 1U << 31;
    const Route& route = route_for(batch.job, tables);
    const unsigned each = most_frames / batch.channels;
    for (unsigned first = 0; first < batch.symbols; first += each) {
        *route.source = *route.sink = {tables, batch, first};
        route.pipeline->run(
            {0, std::uint64_t{std::min(each, batch.symbols - first)} * batch.channels});
    }
}

}  // namespace twiddle::modem
