// Forward complex transforms against VkFFT, at the lengths where that is ahead of cuFFT.
#include <stdexcept>

#include "command.hpp"
#include "core/gpu/shared_library.hpp"
#include "gpu_support.hpp"
#include "peers.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::bench {
namespace {

Result against_vkfft(std::size_t length) {
    using Complex = std::complex<float>;
    const Card card;
    const std::size_t rows = gpu_samples / length;
    const auto numbers = card.random_floats(2 * gpu_samples);
    const auto input = card.device().wrap(pointer<Complex>(numbers), {rows, length});
    const auto ours = card.device().allocate<Complex>({rows, length});
    const auto theirs = card.device().allocate<Complex>({rows, length});
    decltype(&plan_vkfft) plan = nullptr;
    gpu::SharedLibrary{program("twiddle-vkfft.so")}.find("plan_vkfft", plan);
    Work peer;
    plan(input.address(), theirs.address(), rows, length, card.stream(), peer);
    if (!peer) {
        throw std::runtime_error("VkFFT could not plan the transform");
    }
    Fft<float> fft{card.device(), {.shape = {length}, .stream = card.stream()}};
    const Result result = race(card.timer(), [&] { fft.forward(input, ours); }, peer);
    // VkFFT takes its twiddles from the card's approximate sines.
    require_agreement(card.distance(ours.address(), theirs.address(), 2 * ours.size()), 1e-5);
    return result;
}

}  // namespace

void gpu_vkfft(Suite& suite) {
    for (const std::size_t length : {4099U, 8191U, 44100U, 100000U}) {
        suite.add("gpu/fft/vkfft-peer/" + std::to_string(length),
                  [&] { return against_vkfft(length); });
    }
}

}  // namespace twiddle::bench
