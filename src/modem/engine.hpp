#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "modem/stages.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::modem {

/// The shape of the transforms.
struct Geometry {
    std::size_t size;
    std::size_t channels = 1;
    bool spread = false;

    /// The channels in one transform.
    [[nodiscard]] std::size_t height() const { return spread ? channels : 1; }
};

/// A pipeline for each of the modem's jobs. Its work must have ended before it is dropped.
class ModemEngine {
public:
    /// It runs with these tables, or with others of the same size.
    ModemEngine(const Geometry& geometry, const Tables& tables, const pipeline::Target& target);

    void run(const Tables& tables, const Batch& batch);

private:
    struct Route {
        std::unique_ptr<pipeline::Runner> pipeline;
        SymbolStage* source = nullptr;
        SymbolStage* sink = nullptr;
    };

    Route& route_for(Job job, const Tables& tables);
    template <class Source, class Sink, class... Steps>
    Route make_route(const Tables& tables) const;

    Geometry geometry_;
    pipeline::Target target_;
    std::array<Route, 5> routes_;  // by Job
};

/// A build has it from modem/gpu or, without CUDA, from no_cuda.cpp.
const pipeline::Catalog& modem_catalog();

}  // namespace twiddle::modem
