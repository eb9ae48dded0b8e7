// Two input channels, a thread each, streaming blocks of 8 x 8192 real samples.
#include <future>
#include <iostream>
#include <twiddle/twiddle.hpp>

namespace tw = twiddle;

namespace {

constexpr std::size_t length = 8192;
constexpr std::size_t blocks = 200;

/// Returns in how many blocks the tone was found in its bin.
std::size_t listen(const tw::Device& device, std::size_t bin) {
    const tw::Signal antenna{.tones = {{.frequency = static_cast<double>(bin) / length}}};
    std::size_t found = 0;

    tw::RealChannel channel{device, {.shape = {length}, .rows = 8}};
    for (std::size_t block = 0; block < blocks; ++block) {
        auto slot = channel.acquire().value();
        tw::generate(antenna, tw::Format::rf32, 0, std::as_writable_bytes(slot.data()));
        channel.submit(std::move(slot));
        const auto result = channel.receive().value();
        found += std::abs(result.data()[bin]) > 0.49F * length ? 1U : 0U;
    }
    return found;
}

}  // namespace

int main() {
    const tw::Device device = tw::Device::best();
    auto left = std::async(std::launch::async, listen, device, 100);
    auto right = std::async(std::launch::async, listen, device, 2000);
    const std::size_t found = left.get() + right.get();
    std::cout << found << " of " << 2 * blocks << " blocks held their tone on " << device.info().id
              << '\n';
    return found == 2 * blocks ? 0 : 1;
}
