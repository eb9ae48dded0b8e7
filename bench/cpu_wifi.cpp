#include <fmt/format.h>
#include <volk/volk.h>

#include <algorithm>
#include <random>

#include "core/cpu_backend.hpp"
#include "harness.hpp"
#include "modem/code/viterbi.hpp"
#include "twiddle/wifi.hpp"

extern "C" {
#include <fec.h>
}

namespace twiddle::bench {
namespace {

constexpr std::size_t frame_bits = std::size_t{8} * 1500;
constexpr std::size_t steps = frame_bits + modem::tail_bits;
constexpr int frames = 40;

TWIDDLE_EVERY_WIDTH void trace_back(const std::uint64_t* choices, std::uint8_t* bits) {
    std::uint64_t state = 0;
    for (std::size_t step = steps; step-- > 0;) {
        bits[step] = static_cast<std::uint8_t>(state & 1);
        state = state >> 1 | (choices[step] >> state & 1) << 5;
    }
}

/// VOLK's forward pass, and the way back through its choices.
class VolkDecoder {
public:
    VolkDecoder() {
        for (unsigned state = 0; state < 32; ++state) {
            for (std::size_t output = 0; output < 2; ++output) {
                table_.data()[32 * output + state] =
                    modem::code_outputs(2 * state)[output] != 0 ? 255 : 0;
            }
        }
    }

    void decode(std::span<std::uint8_t> soft, modem::Bits& bits) {
        std::ranges::fill(scores_.span(), 63);
        scores_.data()[0] = 0;
        std::ranges::fill(choices_.span(), 0);
        volk_8u_x4_conv_k7_r2_8u(scores_.data() + 64, scores_.data(), soft.data(),
                                 reinterpret_cast<std::uint8_t*>(choices_.data()), frame_bits,
                                 modem::tail_bits, table_.data());
        trace_back(choices_.data(), bits.data());
    }

private:
    detail::HostArray<std::uint8_t> table_{64};
    detail::HostArray<std::uint8_t> scores_{128};
    detail::HostArray<std::uint64_t> choices_{steps};
};

Result viterbi() {
    std::mt19937 random{1};
    modem::Bits sent(steps);
    std::generate_n(sent.begin(), frame_bits, [&] { return random() % 2; });
    std::vector<std::int16_t> soft;
    std::vector<std::uint8_t> offset_soft;
    for (const std::uint8_t bit : modem::encoded(sent)) {
        const float noisy = std::normal_distribution{bit != 0 ? 48.0F : -48.0F, 20.0F}(random);
        soft.push_back(static_cast<std::int16_t>(std::clamp(noisy, -127.0F, 127.0F)));
        offset_soft.push_back(static_cast<std::uint8_t>(soft.back() + 128));
    }
    const auto repeated = [](const Work& once) {
        return [=] {
            for (int frame = 0; frame < frames; ++frame) {
                once();
            }
        };
    };
    modem::Bits ours;
    const Work decode = repeated([&] { ours = modem::viterbi(soft); });

    VolkDecoder volk;
    modem::Bits volks(steps);
    const Result against_volk =
        race(wall_time, decode, repeated([&] { volk.decode(offset_soft, volks); }));

    int polynomials[] = {0x6D, 0x4F};
    set_viterbi27_polynomial(polynomials);
    const std::unique_ptr<void, void (*)(void*)> fec{create_viterbi27(frame_bits),
                                                     delete_viterbi27};
    std::vector<std::uint8_t> packed(frame_bits / 8);
    const Result against_fec =
        race(wall_time, decode, repeated([&] {
                 init_viterbi27(fec.get(), 0);
                 update_viterbi27_blk(fec.get(), offset_soft.data(), steps);
                 chainback_viterbi27(fec.get(), packed.data(), frame_bits, 0);
             }));
    modem::Bits fecs(steps);
    for (std::size_t index = 0; index < frame_bits; ++index) {
        fecs[index] = static_cast<std::uint8_t>(packed[index / 8] >> (7 - index % 8) & 1);
    }
    require_agreement(ours == sent && volks == sent && fecs == sent ? 0 : 1, 0);
    Result result = against_volk.peer < against_fec.peer ? against_volk : against_fec;
    const auto speed = [](double milliseconds) { return frames * frame_bits / milliseconds / 1e3; };
    result.note = fmt::format("{:.0f} Mbit/s; VOLK {:.0f}, libfec {:.0f}", speed(result.ours),
                              speed(against_volk.peer), speed(against_fec.peer));
    return result;
}

/// Full frames and their acknowledgements with no pause, on one thread. The peer is the clock.
Result busy_channel(const WifiFrameOptions& options) {
    std::vector<std::complex<float>> air;
    std::size_t count = 0;
    for (; air.size() < 2'000'000; ++count) {
        const std::vector<std::uint8_t> bytes(count % 2 == 0 ? 1500 : 10, 0x5A);
        std::ranges::copy(make_wifi_frame(bytes, options), std::back_inserter(air));
    }
    WifiReceiver receiver{{.threads = 1}};
    std::vector<double> times;
    for (int round = 0; round < 9; ++round) {
        times.push_back(wall_time([&] {
            const auto good = [](const auto& found) {
                return std::ranges::count(found, WifiStatus::ok, &WifiFrame::status);
            };
            const auto early = good(receiver.push(air));
            require_agreement(std::cmp_equal(early + good(receiver.finish()), count) ? 0 : 1, 0);
        }));
    }
    const auto samples = static_cast<double>(air.size());
    const double time = percentile(times, 0.5);
    return {time, samples / 20e3, {}, fmt::format("{:.0f} MS/s", samples / time / 1e3)};
}

}  // namespace

void cpu_wifi(Suite& suite) {
    suite.add("cpu/wifi/viterbi", viterbi);
    suite.add("cpu/wifi/busy/6", [] { return busy_channel({6}); });
    suite.add("cpu/wifi/busy/54", [] { return busy_channel({54}); });
    suite.add("cpu/wifi/busy/mcs7", [] { return busy_channel({.mcs = 7, .short_guard = true}); });
}

}  // namespace twiddle::bench
