// What a radio link does to a signal, and the packet error rates that follow.
#pragma once

#include <complex>
#include <cstddef>
#include <random>
#include <span>
#include <variant>
#include <vector>

#include "twiddle/packets.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle::test {

using Samples = std::vector<std::complex<float>>;

struct Air {
    double snr = 40;
    double offset = 0;  ///< in hertz, at 20 MS/s
    double ppm = 0;     ///< by which the sender's clock is fast
    double dc = 0;      ///< over the signal's RMS
    double gain = 1;
    std::vector<std::complex<double>> echoes{1};
    double phase_step = 0;  ///< the RMS change of the carrier's phase in a sample, in radians
    double rms = 0.11267;   ///< of the signal that is sent; this is Wi-Fi's
};

Samples through(const Air& air, Samples samples, std::mt19937& random);

std::vector<std::uint8_t> random_bytes(std::size_t count, std::mt19937& random);

/// All that a receiver finds in samples that are pushed in pieces.
template <class Receiver>
auto receive_all(Receiver&& receiver, std::span<const std::complex<float>> samples,
                 std::size_t piece = 1 << 30) {
    decltype(receiver.finish()) found;
    for (; !samples.empty(); samples = samples.subspan(std::min(piece, samples.size()))) {
        for (auto& each : receiver.push(samples.first(std::min(piece, samples.size())))) {
            found.push_back(std::move(each));
        }
    }
    for (auto& each : receiver.finish()) {
        found.push_back(std::move(each));
    }
    return found;
}

using Waveform = std::variant<WifiFrameOptions, PacketOptions>;

struct PacketErrors {
    int real = 0;
    int ideal = 0;  ///< of the same receiver, given the true timing, offset and channel
};

/// Sends packets of 1000 bytes, each at a random time, with a random carrier offset of up to 1.5
/// spacings, and through a channel of its own. That has 8 Rayleigh taps whose power falls by e in
/// each sample, and is scaled to a gain of 1. The channels are the same at every SNR.
PacketErrors count_packet_errors(const Waveform& waveform, double snr, int packets);

}  // namespace twiddle::test
