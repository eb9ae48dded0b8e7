#include "wifi/channels.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "wifi/symbols.hpp"

namespace twiddle::wifi {
namespace {

using detail::concat;

// As shares of a channel's width.
constexpr double occupied = 0.83;
constexpr double passed = 0.89;     // by the tuner: 802.11n's carriers, and room for an offset
constexpr double followed = 0.015;  // an offset that is left to the demodulator

/// Evenly spaced channels, in megahertz.
struct ChannelRun {
    int first;
    int last;
    int step;
};
constexpr ChannelRun standard_channels[] = {{2412, 2472, 5},  {2484, 2484, 5},  {5160, 5340, 20},
                                            {5480, 5720, 20}, {5745, 5885, 20}, {5935, 7115, 20}};

/// A recorder may state its clock's true rate.
bool is_near(double rate, double usual) {
    return std::abs(rate / usual - 1) <= 1e-4;
}

bool fits(double offset, double width, double sample_rate) {
    return std::abs(offset) + occupied * width / 2 <= sample_rate / 2 + 1;
}

Channel channel_at(double offset, double width, double sample_rate) {
    if (is_near(sample_rate, width) && std::abs(offset) <= followed * width) {
        return {0, sample_rate, std::nullopt};
    }
    const double half = std::min(passed * width / 2, sample_rate / 2 - std::abs(offset));
    const TunerOptions tuner{.sample_rate = sample_rate,
                             .band = Band{offset - half, offset + half},
                             .output_rate = width};
    return {offset, tuner.checked_output_rate(), tuner};
}

Channel named_channel(const WifiReceiverOptions& options) {
    const auto [low, high] = options.band.value();
    if (std::isnan(high - low) || high - low < 4e6 || high - low > 25e6) {
        throw ArgumentError(concat("`band` must be one channel, 20, 10 or 5 MHz wide, not ",
                                   (high - low) / 1e6, " MHz"));
    }
    const double width = high - low > 12.5e6 ? 20e6 : high - low > 6.25e6 ? 10e6 : 5e6;
    const double middle = (low + high) / 2;
    if (!fits(middle - options.center, width, options.sample_rate)) {
        throw ArgumentError(concat("the channel at ", middle / 1e6, " MHz occupies ",
                                   occupied * width / 1e6, " MHz, and the recording holds only ",
                                   (options.center - options.sample_rate / 2) / 1e6, " to ",
                                   (options.center + options.sample_rate / 2) / 1e6,
                                   " MHz; check `band` and `center`"));
    }
    return channel_at(middle - options.center, width, options.sample_rate);
}

}  // namespace

std::vector<Channel> choose_channels(const WifiReceiverOptions& options) {
    const double rate = options.sample_rate;
    if (!std::isfinite(options.center) || std::isnan(rate) || rate <= 0 ||
        rate > WifiReceiverOptions::max_rate) {
        throw ArgumentError(concat(
            "Wi-Fi needs a finite `center`, and a `sample_rate` of 20, 10 or 5 MS/s or up to ",
            WifiReceiverOptions::max_rate / 1e9, " GS/s"));
    }
    if (options.band) {
        return {named_channel(options)};
    }
    if (is_near(rate, nominal_rate / 2) || is_near(rate, nominal_rate / 4)) {
        return {{0, rate, std::nullopt}};
    }
    if (rate < nominal_rate && !is_near(rate, nominal_rate)) {
        throw ArgumentError(
            concat("Wi-Fi is received at 20, 10 or 5 MS/s or at any rate over 20, not ", rate / 1e6,
                   "; name a narrow channel with `band`"));
    }
    std::vector<Channel> channels;
    for (const auto [first, last, step] : standard_channels) {
        for (int megahertz = first; megahertz <= last; megahertz += step) {
            if (const double offset = megahertz * 1e6 - options.center;
                fits(offset, nominal_rate, rate)) {
                channels.push_back(channel_at(offset, nominal_rate, rate));
            }
        }
    }
    // A recording that is one channel wide may be of a channel that is not standard.
    const auto is_central = [](const Channel& channel) { return channel.offset == 0; };
    if (channels.empty() ||
        (is_near(rate, nominal_rate) && std::ranges::none_of(channels, is_central))) {
        channels.push_back(channel_at(0, nominal_rate, rate));
        std::ranges::sort(channels, {}, &Channel::offset);
    }
    return channels;
}

}  // namespace twiddle::wifi
