// The parts of the modem and of the link simulation that differ between devices. The back end and
// the queue must outlive an engine, and its work must have ended before it is dropped.
#pragma once

#include <cstddef>
#include <memory>

#include "core/backend.hpp"
#include "modem/symbol.hpp"

namespace twiddle::modem {

struct Trials;

/// The shape of the transforms.
struct Geometry {
    std::size_t size;
    std::size_t channels = 1;
    bool spread = false;

    /// The channels in one transform.
    [[nodiscard]] std::size_t height() const { return spread ? channels : 1; }
};

class ModemEngine {
public:
    virtual ~ModemEngine() = default;

    /// The batch has at least one symbol.
    virtual void run(const Tables& tables, const Batch& batch) = 0;
};

class TrialEngine {
public:
    virtual ~TrialEngine() = default;

    /// Adds each block's errors to its entry of `errors`, which is on the device.
    virtual void run(const Tables& tables, const Trials& trials, unsigned* errors) = 0;
};

std::unique_ptr<ModemEngine> make_cpu_modem(const Geometry& geometry, detail::Backend& backend);
std::unique_ptr<ModemEngine> make_gpu_modem(const Geometry& geometry, detail::Backend& backend,
                                            detail::Queue& queue);
std::unique_ptr<TrialEngine> make_cpu_trials(std::size_t size, detail::Backend& backend);
std::unique_ptr<TrialEngine> make_gpu_trials(std::size_t size, bool is_faded,
                                             detail::Backend& backend, detail::Queue& queue);

}  // namespace twiddle::modem
