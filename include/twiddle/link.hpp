#pragma once

/// @file
/// Bit error rates of an uncoded OFDM link, by simulation and in theory.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "twiddle/constellation.hpp"
#include "twiddle/device.hpp"
#include "twiddle/ofdm_layout.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

/// The fading that the signal meets before white Gaussian noise is added. The receiver knows the
/// channel exactly.
enum class Fading : std::uint8_t {
    none,       ///< Noise only.
    rayleigh,   ///< An independent gain for each carrier of each symbol.
    multipath,  ///< A fixed impulse response, from `LinkOptions::taps`.
};

/// The link that `LinkSimulator` and `theoretical_ber` model.
struct LinkOptions {
    static constexpr double min_ebn0_db = -50;
    static constexpr double max_ebn0_db = 100;

    OfdmLayout layout = OfdmLayout::plain();
    Constellation constellation{};
    Fading fading = Fading::none;
    /// The impulse response for `Fading::multipath`, with taps one sample apart. The longest delay
    /// must fit in the cyclic prefix. The taps are scaled to a total power of 1.
    std::vector<std::complex<double>> taps{};
    std::uint64_t seed = 1;
    /// The approximate number of symbols in a batch, or zero to let the library choose. It does not
    /// change the result.
    std::size_t batch_symbols = 0;
    /// Divides each batch among processes. Every process gets the total counts, which equal those
    /// of a single process.
    Share share{};

    /// Throws `ArgumentError` if these options do not describe a valid link.
    void validate() const;
};

/// When a simulation stops: at whichever limit it reaches first.
struct StopRule {
    /// The number of bit errors at which to stop. It is checked about every 2^16 samples.
    std::uint64_t errors = 1000;
    /// The number of bits at which to stop, rounded up to whole symbols.
    std::uint64_t bits = 1'000'000'000;
};

/// The bits and the errors that were counted at one Eb/N0.
struct BerPoint {
    /// A range of bit error rates.
    struct Bounds {
        double low = 0;
        double high = 1;
    };

    /// Eb/N0 in decibels. Eb counts only the data carriers, without the cyclic prefix.
    double ebn0_db = 0;
    std::uint64_t bits = 0;
    std::uint64_t errors = 0;

    /// Returns the bit error rate, or zero if there are no bits.
    [[nodiscard]] double ber() const;
    /// Returns Wilson's 95% confidence interval for the rate, which assumes independent errors.
    [[nodiscard]] Bounds confidence() const;
};

/// Returns the exact bit error rate of a link, at an Eb/N0 in decibels. Throws `ArgumentError` for
/// an invalid option, or an Eb/N0 outside the limits in `LinkOptions`.
double theoretical_ber(const LinkOptions& options, double ebn0_db);

/// Measures bit error rates by Monte Carlo simulation. It generates random bits, modulates them,
/// applies the channel and demodulates, and stores only the error counts. On one kind of device, a
/// seed gives the same counts whatever the batch size and the number of threads.
///
///     tw::LinkSimulator link{device, {.constellation = {tw::Modulation::qam16}}};
///     const double ber = link.run(10).ber();  // at an Eb/N0 of 10 dB
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`.
class LinkSimulator {
public:
    /// A callback that is given the counts so far after each batch. Return false to end the run.
    using Progress = std::function<bool(const BerPoint&)>;

    /// Throws `ArgumentError` for an invalid option.
    LinkSimulator(const Device& device, const LinkOptions& options);
    LinkSimulator(const LinkSimulator&) = delete;
    LinkSimulator& operator=(const LinkSimulator&) = delete;
    LinkSimulator(LinkSimulator&& other) noexcept;
    LinkSimulator& operator=(LinkSimulator&& other) noexcept;
    ~LinkSimulator();

    /// Simulates the link at an Eb/N0 in decibels, and returns the counts. Each Eb/N0 uses
    /// different random numbers. Throws `ArgumentError` if Eb/N0 is outside the limits in
    /// `LinkOptions`, or if a limit in `stop` is zero.
    BerPoint run(double ebn0_db, const StopRule& stop = {}, const Progress& progress = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
