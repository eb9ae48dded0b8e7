#include "twiddle/check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numeric>

#include "core/text.hpp"
#include "math/roots.hpp"
#include "twiddle/channel.hpp"
#include "twiddle/channelizer.hpp"
#include "twiddle/correlator.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/filter.hpp"
#include "twiddle/link.hpp"
#include "twiddle/modem.hpp"
#include "twiddle/render.hpp"
#include "twiddle/signal.hpp"
#include "twiddle/spectrum.hpp"
#include "twiddle/stft.hpp"
#include "twiddle/tuner.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle {
namespace {

using detail::concat;

/// The relative L2 distance between pairs of values.
class Distance {
public:
    void add(std::complex<double> got, std::complex<double> expected) {
        error_ += std::norm(got - expected);
        size_ += std::norm(expected);
    }
    [[nodiscard]] double value() const { return std::sqrt(error_ / size_); }

private:
    double error_ = 0;
    double size_ = 0;
};

/// Transforms a decaying exponential r^n, whose bin k is (1 - r^N) / (1 - r w^k), and goes back.
/// A second axis holds the same signal, so its bins are the products.
template <template <class> class Plan, class Real>
double check_fft(const Device& device, const Shape& shape) {
    constexpr bool is_real = std::is_same_v<Plan<Real>, RealFft<Real>>;
    using Sample = std::conditional_t<is_real, Real, std::complex<Real>>;
    constexpr double ratio = -0.75;
    const std::size_t length = shape[shape.rank() - 1];
    const std::size_t height = shape.size() / length;
    const std::size_t bins = is_real ? length / 2 + 1 : length;
    const detail::Roots roots{length};
    const auto bin = [&](std::size_t index) {
        return (1 - std::pow(ratio, length)) / (1.0 - ratio * roots(index));
    };

    std::vector<Sample> signal;
    for (std::size_t index = 0; index < shape.size(); ++index) {
        signal.push_back(static_cast<Real>(std::pow(ratio, index / length + index % length)));
    }
    const auto samples = device.upload(std::span{signal}, shape);
    const auto spectrum = device.allocate<std::complex<Real>>(shape.with(shape.rank() - 1, bins));
    Plan<Real> plan{device, {.shape = shape}};
    plan.forward(samples, spectrum);
    plan.inverse(spectrum, samples);

    Distance there;
    const auto got = device.download(spectrum);
    for (std::size_t index = 0; index < got.size(); ++index) {
        there.add(got[index], bin(index % bins) * (height > 1 ? bin(index / bins) : 1));
    }
    Distance back;
    const auto returned = device.download(samples);
    for (std::size_t index = 0; index < signal.size(); ++index) {
        back.add(returned[index], signal[index]);
    }
    return there.value() + back.value();
}

/// Under a Hann window, a tone on a bin has a quarter of its power in each neighbour.
double check_spectrum(const Device& device, const Format& format, std::size_t size) {
    constexpr double amplitude = 0.5;
    constexpr std::size_t frames = 40;
    std::vector<std::byte> stored(frames * size * format.sample_bytes());
    generate({.tones = {{.frequency = 0.25, .amplitude = amplitude}}}, format, 0, stored);
    Spectrum spectrum{device, {.format = format, .fft_size = size}};
    spectrum.push(stored);
    const Traces traces = spectrum.traces();

    const double power = amplitude * amplitude / (format.is_complex ? 1 : 2);
    const std::size_t peak = format.is_complex ? size * 3 / 4 : size / 4;
    Distance distance;
    for (const std::vector<double>* const trace : {&traces.max, &traces.mean, &traces.min}) {
        for (std::size_t bin = 0; bin < trace->size(); ++bin) {
            const bool is_neighbour = bin + 1 == peak || bin == peak + 1;
            distance.add((*trace)[bin], bin == peak ? power : is_neighbour ? power / 4 : 0);
        }
    }
    return distance.value();
}

/// A tone that starts at sample 0 comes out times the response of the taps that it has reached.
/// A tone at 1/7 of the rate goes through a tuner or a channelizer that is centred on 1/8. Every
/// tenth or eighth sample of the tone at 1/56 comes out, and `push(samples, output)` says how many.
template <class Push>
double check_band(const Device& device, std::size_t decimation, const Push& push) {
    constexpr std::size_t count = 20000;
    constexpr std::size_t transient = 100;
    const detail::Roots roots{56};
    std::vector<std::complex<float>> samples;
    for (std::size_t index = 0; index < count; ++index) {
        samples.emplace_back(std::conj(roots(8 * index)));
    }
    const auto output = device.allocate<std::complex<float>>({count});
    const std::size_t written = push(device.upload(std::span{samples}), output);
    const auto got = device.download(output);
    Distance distance;
    for (std::size_t index = transient; index < written; ++index) {
        distance.add(got[index], std::conj(roots(decimation * index)));
    }
    return distance.value();
}

double check_tuner(const Device& device) {
    Tuner tuner{device, {.band = Band{0.085, 0.165}}};
    return check_band(device, 10,
                      [&](const auto& in, const auto& out) { return tuner.push(in, out); });
}

double check_channelizer(const Device& device) {
    Channelizer bank{device, {.into = 8, .pick = {1}}};
    return check_band(device, 8,
                      [&](const auto& in, const auto& out) { return bank.push(in, out); });
}

/// Barker's code of 7 in silence has a peak of 49, and six sidelobes of 1.
double check_correlator(const Device& device) {
    constexpr std::array<float, 7> code{1, 1, 1, -1, -1, 1, -1};
    constexpr std::size_t delays = 3000;
    constexpr std::size_t place = 1234;
    std::vector<float> samples(delays + code.size() - 1);
    std::ranges::copy(code, &samples[place]);
    Correlator correlator{device, code, {.format = Format::rf32}};
    correlator.push(device.upload(std::span{samples}));
    const Match match = correlator.finish().matches.at(0);
    return match.sample == place ? std::abs(std::pow(10, match.snr / 10) * 55 / (49 * delays) - 1)
                                 : 1;
}

double check_filter(const Device& device, std::size_t tap_count) {
    constexpr std::size_t count = 20000;
    const detail::Roots tone{7};
    std::vector<double> taps;
    std::vector<std::complex<float>> samples;
    for (std::size_t index = 0; index < count; ++index) {
        samples.emplace_back(tone(index));
    }
    for (std::size_t index = 0; index < tap_count; ++index) {
        taps.push_back(tone(index).real());
    }
    Filter filter{device, taps};
    const auto output = device.allocate<std::complex<float>>({count});
    const std::size_t written = filter.push(device.upload(std::span{samples}), output);

    const auto got = device.download(output);
    Distance distance;
    std::complex<double> response;
    for (std::size_t index = 0; index < written; ++index) {
        response += index < tap_count ? taps[index] * std::conj(tone(index)) : 0;
        distance.add(got[index], response * tone(index));
    }
    return distance.value();
}

/// The first frame, which holds one impulse at the peak of the window, and the samples that come
/// back from all the frames.
double check_stft(const Device& device, std::size_t size) {
    std::vector<std::complex<float>> samples(size * 4);
    samples[0] = 1;
    for (std::size_t index = size / 2; index < samples.size(); ++index) {
        samples[index] = std::polar(1.0F, static_cast<float>(index * index % 101));
    }
    const StftOptions options{.fft_size = size};
    Stft stft{device, options};
    const auto frames = device.allocate<std::complex<float>>({8, size});
    const auto returned = device.allocate<std::complex<float>>({samples.size()});
    stft.push(device.upload(std::span{samples}), frames);
    const std::size_t count = InverseStft{device, options}.push(frames, returned);

    Distance distance;
    const auto bins = device.download(frames);
    for (std::size_t bin = 0; bin < size; ++bin) {
        distance.add(bins[bin], bin % 2 == 0 ? 1 : -1);
    }
    const auto got = device.download(returned);
    for (std::size_t index = 0; index < count; ++index) {
        distance.add(got[index], samples[index]);
    }
    return distance.value();
}

/// Several blocks in flight, each an impulse at a place of its own.
double check_channel(const Device& device) {
    constexpr std::size_t length = 8192;
    const detail::Roots roots{length};
    RealChannel channel{device, {.shape = {length}}};
    for (std::size_t block = 0; block < channel.slots(); ++block) {
        std::vector<float> samples(length);
        samples[block + 1] = 1;
        channel.submit(samples);
    }
    Distance distance;
    while (const auto result = channel.receive()) {
        for (std::size_t bin = 0; bin < result->data().size(); ++bin) {
            distance.add(result->data()[bin], roots(bin * (result->index() + 1)));
        }
    }
    return distance.value();
}

/// The waveform against its defining sum, and the bytes that come back from it.
double check_modem(const Device& device, const OfdmLayout& layout) {
    const Constellation constellation{Modulation::qam256};
    const std::vector<std::complex<double>> points = constellation.points();
    std::vector<std::uint8_t> bytes(layout.data.size());
    std::iota(bytes.begin(), bytes.end(), std::uint8_t{7});
    Modem modem{device, {.layout = layout, .constellation = constellation}};
    const auto samples = device.allocate<Modem::Sample>({layout.samples_for(1)});
    const auto returned = device.allocate<std::uint8_t>({bytes.size()});
    modem.modulate(device.upload(std::span{bytes}), samples);
    modem.demodulate(samples, returned);

    const std::size_t size = layout.fft_size;
    const detail::Roots roots{size};
    Distance distance;
    std::size_t time = size - layout.prefixes.front();
    for (const Modem::Sample sample : device.download(samples)) {
        std::complex<double> sum;
        for (std::size_t carrier = 0; carrier < bytes.size(); ++carrier) {
            sum += points[bytes[carrier]] *
                   std::conj(roots(layout.bin_of(layout.data[carrier]) * time));
        }
        distance.add(sample, sum / std::sqrt(size));
        ++time;
    }
    return device.download(returned) == bytes ? distance.value() : 1;
}

double check_link(const Device& device) {
    constexpr double ebn0_db = 2;
    const BerPoint point = LinkSimulator{device, {}}.run(ebn0_db, {.errors = 100000});
    return std::abs(point.ber() / theoretical_ber({}, ebn0_db) - 1);
}

double check_particle_spectrum(const Device& device, RenderMethod method) {
    const Particles halo = make_halo(300);
    const Camera camera{.width = 10, .columns = 40, .rows = 33};
    const auto bins = Renderer{device, halo, {.method = method}}.spectrum(camera);
    std::vector<std::size_t> indices(bins.size());
    std::iota(indices.begin(), indices.end(), 0);
    const auto exact = exact_bins(halo, Kernel::cubic, camera, indices);
    Distance distance;
    for (const std::size_t index : indices) {
        distance.add(bins[index], exact[index]);
    }
    return distance.value();
}

/// A pixel's share of a Gaussian particle is a product of error functions.
double check_image(const Device& device) {
    constexpr std::size_t side = 48;
    const Particles particles{
        {{20.3, 30.1, 0}, {40, 9.5, 0}, {0, 0, 0}}, {1, 30, 3000}, {4, 20, 300}};
    const Image image = Renderer{device, particles, {Kernel::gaussian}}.image(
        {{side / 2.0, side / 2.0, 0}, side, side, side});
    Distance distance;
    for (std::size_t pixel = 0; pixel < image.pixels.size(); ++pixel) {
        double expected = 0;
        for (std::size_t index = 0; index < particles.size(); ++index) {
            const auto share = [&](std::size_t axis, std::size_t edge) {
                const double offset = static_cast<double>(edge) - particles.positions[index][axis];
                const double scale = 3 / particles.radii[index];
                return (std::erf((offset + 1) * scale) - std::erf(offset * scale)) / 2;
            };
            expected += particles.masses[index] * share(0, pixel % side) * share(1, pixel / side);
        }
        distance.add(image.pixels[pixel], expected);
    }
    return distance.value();
}

/// The share of rates at which a frame does not come back through an offset and some noise.
double check_wifi() {
    constexpr std::array rates{6U, 9U, 12U, 18U, 24U, 36U, 48U, 54U};
    std::vector<std::uint8_t> bytes(300);
    std::iota(bytes.begin(), bytes.end(), std::uint8_t{1});
    double lost = 0;
    for (const unsigned mbps : rates) {
        std::vector<std::complex<float>> samples = make_wifi_frame(bytes, {mbps});
        std::vector<std::complex<float>> carrier(samples.size());
        generate({{{0.01, 1}}, 0.03}, Format::cf32, 0, std::as_writable_bytes(std::span{carrier}));
        std::ranges::transform(samples, carrier, samples.begin(), std::multiplies{});
        WifiReceiver receiver;
        std::vector<WifiFrame> frames = receiver.push(samples);
        std::ranges::copy(receiver.finish(), std::back_inserter(frames));
        const bool is_back = frames.size() == 1 && frames[0].status == WifiStatus::ok &&
                             std::equal(bytes.begin(), bytes.end(), frames[0].psdu.begin());
        lost += is_back ? 0 : 1;
    }
    return lost / rates.size();
}

}  // namespace

std::vector<CheckResult> self_check(const Device& device) {
    std::vector<CheckResult> results;
    const auto run = [&](std::string name, double limit, const std::function<double()>& check) {
        CheckResult& result = results.emplace_back(CheckResult{std::move(name), 0, limit, {}});
        try {
            result.error = check();
        } catch (const Error& error) {
            result.failure = error.what();
        }
    };
    constexpr double spectrum_limit = 1e-5;
    for (const auto& [format, size] : {std::pair{Format::ci16, 1024U},
                                       {Format::cf32, 16384},
                                       {Format::rf32, 256},
                                       {Format::cf32, 1000}}) {
        run(concat("spectrum ", to_string(format), ' ', size), spectrum_limit,
            std::bind_front(check_spectrum, device, format, size));
    }
    // Each is twice the bound of one transform.
    constexpr double float_limit = 2e-6;
    constexpr double double_limit = 8e-15;
    for (const Shape& shape : {Shape{1024}, Shape{1009}, Shape{32768}, Shape{128, 128}}) {
        run("fft complex " + to_string(shape), float_limit,
            std::bind_front(check_fft<Fft, float>, device, shape));
    }
    run("fft real [65536]", float_limit,
        std::bind_front(check_fft<RealFft, float>, device, Shape{65536}));
    run("fft double [1000]", double_limit,
        std::bind_front(check_fft<Fft, double>, device, Shape{1000}));
    run("channel real [8192]", float_limit, std::bind_front(check_channel, device));
    run("filter 257 taps", float_limit, std::bind_front(check_filter, device, 257));
    // The ripple of their filters.
    run("tuner", 1e-4, std::bind_front(check_tuner, device));
    run("channelizer", 1e-4, std::bind_front(check_channelizer, device));
    run("correlator", float_limit, std::bind_front(check_correlator, device));
    for (const std::size_t size : {1024U, 300U}) {
        run(concat("stft ", size), float_limit, std::bind_front(check_stft, device, size));
        run(concat("modem 256qam ", size), float_limit,
            std::bind_front(check_modem, device, OfdmLayout::plain(size)));
    }
    // Six standard deviations of the count.
    run("link qpsk error rate", 2e-2, std::bind_front(check_link, device));
    run("render direct", 1e-5,
        std::bind_front(check_particle_spectrum, device, RenderMethod::direct));
    run("render fourier", 1e-4,
        std::bind_front(check_particle_spectrum, device, RenderMethod::fourier));
    run("render hybrid", 2e-4, std::bind_front(check_image, device));
    if (!device.is_gpu()) {
        run("wifi all rates", 0.1, check_wifi);
    }
    return results;
}

}  // namespace twiddle
