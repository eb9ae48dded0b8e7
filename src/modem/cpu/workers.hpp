#pragma once

#include <complex>
#include <cstddef>
#include <optional>
#include <vector>

#include "core/thread_pool.hpp"
#include "modem/alphabet.hpp"

namespace twiddle::modem {

/// A work area for each thread of a pool, made when that thread first needs it.
template <class Worker>
class Workers {
public:
    explicit Workers(detail::ThreadPool& pool) : pool_(pool), workers_(pool.size()) {}

    /// Calls `body(index, worker)` for each index under `count`. A worker is made from `setup`.
    template <class Setup, class Body>
    void for_each(std::size_t count, const Setup& setup, const Body& body) {
        pool_.for_each(count, [&](std::size_t index, unsigned thread) {
            std::optional<Worker>& worker = workers_[thread];
            body(index, worker ? *worker : worker.emplace(setup));
        });
    }

private:
    detail::ThreadPool& pool_;
    std::vector<std::optional<Worker>> workers_;
};

inline std::complex<float>* as_complex(Value* values) {
    return reinterpret_cast<std::complex<float>*>(values);
}
inline const std::complex<float>* as_complex(const Value* values) {
    return reinterpret_cast<const std::complex<float>*>(values);
}

}  // namespace twiddle::modem
