// Owners for FFTW's memory and plans.
#pragma once

#include <fftw3.h>

#include <complex>
#include <cstddef>
#include <memory>
#include <span>

namespace twiddle::bench {

class FftwArray {
public:
    explicit FftwArray(std::size_t floats) : memory_(fftwf_alloc_real(floats)), size_(floats) {}

    [[nodiscard]] float* data() const { return memory_.get(); }
    [[nodiscard]] fftwf_complex* pairs() const { return reinterpret_cast<fftwf_complex*>(data()); }
    [[nodiscard]] std::complex<float>* values() const {
        return reinterpret_cast<std::complex<float>*>(data());
    }
    [[nodiscard]] std::span<float> span() const { return {data(), size_}; }

private:
    struct Free {
        void operator()(float* memory) const { fftwf_free(memory); }
    };
    std::unique_ptr<float, Free> memory_;
    std::size_t size_;
};

struct DestroyFftwPlan {
    void operator()(fftwf_plan plan) const { fftwf_destroy_plan(plan); }
};
using FftwPlan = std::unique_ptr<fftwf_plan_s, DestroyFftwPlan>;

}  // namespace twiddle::bench
