#include "support/air.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "modem/packets/decoder.hpp"
#include "wifi/decoder.hpp"

namespace twiddle::test {
namespace {

using modem::Bytes;
using modem::Sample;
using Wide = std::complex<double>;
using std::numbers::pi;

/// As a receiver with another clock sees it, by interpolation with a windowed sinc.
Samples resampled(const Samples& samples, double ppm) {
    constexpr int side = 16;
    Samples result(samples.size());
    for (std::size_t index = side; index < result.size(); ++index) {
        const double time = static_cast<double>(index) * (1 + 1e-6 * ppm) + 1e-9;
        for (auto near = static_cast<std::size_t>(time + 1) - side;
             near <= std::min(static_cast<std::size_t>(time) + side, samples.size() - 1); ++near) {
            const double angle = pi * (time - static_cast<double>(near));
            result[index] += samples[near] * static_cast<float>(std::sin(angle) / angle *
                                                                (1 + std::cos(angle / side)) / 2);
        }
    }
    return result;
}

std::vector<Wide> rayleigh_echoes(std::mt19937& random) {
    std::normal_distribution<double> normal;
    std::vector<Wide> echoes;
    double power = 0;
    for (int delay = 0; delay < 8; ++delay) {
        echoes.push_back(Wide{normal(random), normal(random)} * std::exp(-delay / 2.0));
        power += std::norm(echoes.back());
    }
    std::ranges::for_each(echoes, [&](Wide& echo) { echo /= std::sqrt(power); });
    return echoes;
}

struct WifiLink {
    explicit WifiLink(const WifiFrameOptions& given) : options(given) {}

    [[nodiscard]] Samples send(const Bytes& bytes) const { return make_wifi_frame(bytes, options); }
    static bool is_good(const WifiFrame& frame) { return frame.status == WifiStatus::ok; }
    static bool is_good(const wifi::Decoder::Result& result) {
        return is_good(result.frames.at(0));
    }

    WifiFrameOptions options;
    double rms = Air{}.rms;
    std::size_t fft_size = wifi::fft_size;
    WifiReceiver receiver{{.threads = 1}};
    wifi::Decoder decoder{wifi::nominal_rate, 1};
};

struct PacketLink {
    explicit PacketLink(const PacketOptions& options)
        : fft_size(options.layout.fft_size),
          transmitter(cpu, {options.layout, options.constellation, options.code_rate, 1000}),
          receiver(cpu, {options.layout}),
          decoder(cpu, {options.layout}, 1) {}

    Samples send(const Bytes& bytes) {
        transmitter.push(bytes);
        return transmitter.finish();
    }
    static bool is_good(const Packet& packet) { return packet.status == PacketStatus::ok; }

    Device cpu = Device::cpu(1);
    double rms = packets::rms;
    std::size_t fft_size;
    PacketTransmitter transmitter;
    PacketReceiver receiver;
    packets::Decoder decoder;
};

template <class Link>
bool ideal_receiver_succeeds(Link& link, const Air& air, const Samples& samples,
                             std::size_t start) {
    const double offset = 2 * pi * air.offset / wifi::nominal_rate;
    const double noise = std::pow(10, -air.snr / 10);
    Samples response;
    std::vector<float> paths(air.echoes.size() - 1);
    for (const Wide echo : air.echoes) {
        response.emplace_back(echo * std::polar(1.0, offset * static_cast<double>(start)));
        paths.push_back(std::norm(response.back()));
    }
    const modem::Preamble truth{.frequency_offset = offset,
                                .dc = 0,
                                .scale = 1 / (air.rms * std::sqrt(1 + noise)),
                                .noise = noise / (1 + noise),
                                .paths = paths,
                                .known_response = response};
    const std::span packet = std::span{samples}.subspan(start);
    auto header = link.decoder.read_header(packet, truth);
    return header.samples <= std::ssize(packet) &&
           Link::is_good(link.decoder.decode(packet, header, 0, 0));
}

template <class Link>
PacketErrors count_errors(Link link, double snr, int packets) {
    PacketErrors errors;
    for (int trial = 0; trial < packets; ++trial) {
        std::mt19937 random{static_cast<unsigned>(trial)};
        const double spacing = wifi::nominal_rate / static_cast<double>(link.fft_size);
        const Air air{.snr = snr,
                      .offset = std::uniform_real_distribution{-1.5, 1.5}(random)*spacing,
                      .echoes = rayleigh_echoes(random),
                      .rms = link.rms};
        const std::size_t start = 500 + random() % 500;
        Samples samples(start);
        std::ranges::copy(link.send(random_bytes(1000, random)), std::back_inserter(samples));
        samples.resize(samples.size() + 200);
        samples = through(air, std::move(samples), random);
        errors.real += std::ranges::none_of(receive_all(link.receiver, samples),
                                            [](const auto& each) { return Link::is_good(each); });
        errors.ideal += !ideal_receiver_succeeds(link, air, samples, start);
    }
    return errors;
}

}  // namespace

Samples through(const Air& air, Samples samples, std::mt19937& random) {
    samples = air.ppm != 0 ? resampled(samples, air.ppm) : samples;
    const double noise = air.rms * std::pow(10, -air.snr / 20) / std::numbers::sqrt2;
    const Wide dc = std::polar(air.dc * air.rms, 1.0);
    std::normal_distribution<double> normal;
    Samples result;
    double wander = 0;
    for (std::size_t index = 0; index < samples.size(); ++index) {
        Wide sum;
        for (std::size_t delay = 0; delay < std::min(air.echoes.size(), index + 1); ++delay) {
            sum += air.echoes[delay] * Wide{samples[index - delay]};
        }
        wander += air.phase_step != 0 ? air.phase_step * normal(random) : 0;
        sum *= std::polar(1.0, wander + 2 * pi * air.offset / 20e6 * static_cast<double>(index));
        result.emplace_back(air.gain * (sum + noise * Wide{normal(random), normal(random)} + dc));
    }
    return result;
}

Bytes random_bytes(std::size_t count, std::mt19937& random) {
    Bytes bytes(count);
    std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
    return bytes;
}

PacketErrors count_packet_errors(const Waveform& waveform, double snr, int packets) {
    const auto* const frames = std::get_if<WifiFrameOptions>(&waveform);
    return frames != nullptr
               ? count_errors(WifiLink{*frames}, snr, packets)
               : count_errors(PacketLink{std::get<PacketOptions>(waveform)}, snr, packets);
}

}  // namespace twiddle::test
