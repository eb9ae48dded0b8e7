// The CPU's FFT against the faster of MKL and ducc0 at each length, on one thread.
#include <mkl_dfti.h>
#include <mkl_service.h>

#include <algorithm>
#include <stdexcept>

#include "cpu_fft.hpp"
#include "peers.hpp"

namespace twiddle::bench {
namespace {

Result against_mkl(const RowBatch& batch) {
    const auto check = [](MKL_LONG status) {
        if (status != DFTI_NO_ERROR) {
            throw std::runtime_error(DftiErrorMessage(status));
        }
    };
    const auto number = [](std::size_t count) { return static_cast<MKL_LONG>(count); };
    DFTI_DESCRIPTOR_HANDLE plan = nullptr;
    check(DftiCreateDescriptor_s_1d(&plan, batch.is_real ? DFTI_REAL : DFTI_COMPLEX,
                                    number(batch.length)));
    check(DftiSetValue(plan, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
    check(DftiSetValue(plan, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
    check(DftiSetValue(plan, DFTI_NUMBER_OF_TRANSFORMS, number(batch.rows)));
    check(DftiSetValue(plan, DFTI_FWD_DISTANCE, number(batch.length)));
    check(DftiSetValue(plan, DFTI_BWD_DISTANCE, number(batch.bins)));
    check(DftiCommitDescriptor(plan));
    Result result = batch.race_with(
        [&] { check(DftiComputeForward(plan, batch.input.data(), batch.theirs.data())); });
    DftiFreeDescriptor(&plan);
    result.note = "MKL";
    return result;
}

Result against_ducc0(const RowBatch& batch) {
    Result result = batch.race_with([&] {
        ducc0_forward(batch.input.data(), batch.theirs.values(), batch.rows, batch.length,
                      batch.is_real);
    });
    result.note = "ducc0";
    return result;
}

}  // namespace

void cpu_best_peer(Suite& suite) {
    suite.add("cpu/fft/best-peer", [&] {
        mkl_set_threading_layer(MKL_THREADING_SEQUENTIAL);
        GeometricMean mean;
        for (const bool is_real : {false, true}) {
            for (const auto& lengths : {power_lengths(), other_lengths()}) {
                for (const std::size_t length : lengths) {
                    const RowBatch batch{length, is_real};
                    const Result best = std::ranges::min(against_mkl(batch), against_ducc0(batch),
                                                         {}, &Result::peer);
                    suite.record("cpu/fft/peers/" + batch.name(), mean.offer(best));
                }
            }
        }
        return mean.result();
    });
}

}  // namespace twiddle::bench
