// Finds a radio through SoapySDR, tunes it, and reads its blocks of samples.
#include <SoapySDR/Errors.h>

#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "io/radio/radio.hpp"
#include "io/radio/soapy_library.hpp"
#include "twiddle/detail/sample_types.hpp"

namespace twiddle::io {
namespace {

using detail::concat;
using detail::listed;
using Arguments = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

constexpr int receive = SOAPY_SDR_RX;

// Each of these takes over what SoapySDR has allocated.

Arguments take(SoapySDRKwargs pairs) {
    Arguments arguments;
    for (std::size_t index = 0; index < pairs.size; ++index) {
        arguments[pairs.keys[index]] = pairs.vals[index];
    }
    TWIDDLE_SOAPY(SoapySDRKwargs_clear)(&pairs);
    return arguments;
}
std::string take(char* text) {
    std::string copy = text != nullptr ? text : "";
    TWIDDLE_SOAPY(SoapySDR_free)(text);
    return copy;
}
SoapySDRRange take(SoapySDRRange range) {
    return range;
}

/// Calls a function whose last argument gets the length of the list that it returns.
template <class Function, class... Others>
auto list_of(Function* function, Others... others) {
    std::size_t length = 0;
    auto* const items = function(others..., &length);
    std::vector<decltype(take(*items))> list;
    for (std::size_t index = 0; items != nullptr && index < length; ++index) {
        list.push_back(take(items[index]));
    }
    TWIDDLE_SOAPY(SoapySDR_free)(static_cast<void*>(items));
    return list;
}

bool has(const Words& words, const std::string& word) {
    return std::ranges::find(words, word) != words.end();
}

/// What the last call of a device threw, or else all that was logged, in brackets.
std::string reason() {
    Words texts = SoapyLibrary::get().take_messages();
    if (TWIDDLE_SOAPY(SoapySDRDevice_lastStatus)() != 0) {
        texts = {TWIDDLE_SOAPY(SoapySDRDevice_lastError)()};
    }
    return texts.empty() ? "" : " (" + listed(texts) + ")";
}

[[noreturn]] void refuse_missing(const Arguments& arguments, const std::string& name) {
    const std::string why = reason();
    Words drivers;
    for (const std::string& module : list_of(TWIDDLE_SOAPY(SoapySDR_listModules))) {
        const auto result = take(TWIDDLE_SOAPY(SoapySDR_getLoaderResult)(module.c_str()));
        for (const auto& [driver, error] : result) {
            if (error.empty()) {
                drivers.push_back(driver);
            }
        }
    }
    const auto driver = arguments.find("driver");
    if (driver != arguments.end() ? !has(drivers, driver->second) : drivers.empty()) {
        throw FileError(concat("SoapySDR has no driver for ", name, why, ", and its drivers are ",
                               listed(drivers),
                               "; install the radio's module, such as soapysdr-module-rtlsdr"));
    }
    throw FileError(concat("SoapySDR finds no radio for ", name, why,
                           "; check that it is plugged in and that no other program is using it"));
}

/// Sole use of a device. SoapySDR gives one object to all who ask for the same radio, and two
/// readers would each get a part of its samples.
class OpenDevice {
public:
    OpenDevice(const Arguments& arguments, const std::string& name, Words& warnings) {
        std::string text;
        for (const auto& [key, value] : arguments) {
            text += concat(text.empty() ? "" : ",", key, '=', value);
        }
        Words labels;
        for (Arguments& found :
             list_of(TWIDDLE_SOAPY(SoapySDRDevice_enumerateStrArgs), text.c_str())) {
            labels.push_back(found.contains("label") ? found["label"] : found["driver"]);
        }
        if (labels.empty()) {
            refuse_missing(arguments, name);
        }
        if (labels.size() > 1) {
            warnings.push_back(concat(name, " matches the radios ", listed(labels),
                                      ", and the first is read; add serial= to choose another"));
        }
        device_ = TWIDDLE_SOAPY(SoapySDRDevice_makeStrArgs)(text.c_str());
        if (device_ == nullptr) {
            throw FileError(concat("cannot open ", name, reason(),
                                   "; check that you may use it, and that no other program does"));
        }
        const std::scoped_lock lock{mutex};
        if (!in_use.insert(device_).second) {
            TWIDDLE_SOAPY(SoapySDRDevice_unmake)(device_);
            throw FileError(name + " is open already; a radio can have only one reader");
        }
    }
    OpenDevice(const OpenDevice&) = delete;
    OpenDevice& operator=(const OpenDevice&) = delete;
    ~OpenDevice() {
        const std::scoped_lock lock{mutex};
        in_use.erase(device_);
        TWIDDLE_SOAPY(SoapySDRDevice_unmake)(device_);
    }

    [[nodiscard]] SoapySDRDevice* get() const { return device_; }

private:
    static inline std::mutex mutex;
    static inline std::set<SoapySDRDevice*> in_use;

    SoapySDRDevice* device_ = nullptr;
};

/// The arguments that are Twiddle's own, and not the driver's.
struct Settings {
    /// It removes them from the arguments.
    Settings(Arguments& arguments, const std::string& name) {
        if (const auto given = arguments.extract("antenna")) {
            antenna = given.mapped();
        }
        if (const auto given = arguments.extract("channel")) {
            const auto number = detail::to_number<std::uint16_t>(given.mapped());
            if (!number) {
                throw FileError("the channel of " + name + " must be a number, from 0");
            }
            first_channel = *number;
        }
        if (const auto given = arguments.extract("bandwidth")) {
            bandwidth = detail::to_number<double>(given.mapped()).value_or(0);
            if (!std::isnormal(*bandwidth) || bandwidth < 0) {
                throw FileError("the bandwidth of " + name + " must be in hertz, such as 5e6");
            }
        }
    }

    std::optional<std::string> antenna;
    std::size_t first_channel = 0;
    std::optional<double> bandwidth;
};

/// Whether this thread's last call failed. A getter has no status of its own.
bool has_failed() {
    return TWIDDLE_SOAPY(SoapySDRDevice_lastStatus)() != 0;
}

/// One receive channel of a device.
struct Receiver {
    template <class Function, class... Values>
    auto call(Function* function, Values... values) const {
        return function(device, receive, channel, values...);
    }
    template <class Function>
    auto list(Function* function) const {
        return list_of(function, device, receive, channel);
    }
    template <class Function, class... Values>
    void set(const std::string& what, Function* function, Values... values) const {
        if (call(function, values...) != 0) {
            throw FileError(concat(name, " refuses ", what, reason(), "; choose another"));
        }
    }
    void warn(const std::string& text) const {
        if (!has(warnings, text)) {
            warnings.push_back(text);
        }
    }

    /// Some drivers report any value that they were given, so their ranges are checked too. Others
    /// work outside their ranges, so that is no error.
    void compare(const char* what, double asked, double actual,
                 const std::vector<SoapySDRRange>& ranges) const {
        const auto holds = [&](const SoapySDRRange& range) {
            return actual > range.minimum - 1 && actual < range.maximum + 1;
        };
        if (std::abs(actual - asked) >= 1) {
            warn(concat(name, " has set a ", what, " of ", actual, " Hz in place of ", asked,
                        ", and the results use that"));
        } else if (!ranges.empty() && std::ranges::none_of(ranges, holds)) {
            warn(concat(name, " does not list a ", what, " of ", asked,
                        " Hz; if it has kept another, the frequencies are wrong"));
        }
    }

    /// Returns the rate that the radio has.
    [[nodiscard]] double set_rate(std::optional<double> asked) const {
        if (asked) {
            set(concat("a `sample_rate` of ", *asked, " Hz"),
                TWIDDLE_SOAPY(SoapySDRDevice_setSampleRate), *asked);
        }
        const double stated = call(TWIDDLE_SOAPY(SoapySDRDevice_getSampleRate));
        const double rate = std::isnormal(stated) && stated > 0 ? stated : asked.value_or(0);
        if (!(rate >= 1)) {
            throw FileError(name + " has no sample rate of 1 Hz or more; give `sample_rate`");
        }
        compare("sample rate", asked.value_or(rate), rate,
                list(TWIDDLE_SOAPY(SoapySDRDevice_getSampleRateRange)));
        return rate;
    }

    /// Returns the frequency that the radio has, if that is known.
    [[nodiscard]] std::optional<double> set_center(std::optional<double> asked) const {
        if (asked) {
            set(concat("a `center` of ", *asked, " Hz"), TWIDDLE_SOAPY(SoapySDRDevice_setFrequency),
                *asked, nullptr);
        }
        const double stated = call(TWIDDLE_SOAPY(SoapySDRDevice_getFrequency));
        if (has_failed() || !std::isfinite(stated)) {
            return asked;
        }
        compare("centre frequency", asked.value_or(stated), stated,
                list(TWIDDLE_SOAPY(SoapySDRDevice_getFrequencyRange)));
        return stated;
    }

    void set_gain(std::optional<double> asked) const {
        const bool has_automatic = call(TWIDDLE_SOAPY(SoapySDRDevice_hasGainMode)) && !has_failed();
        if (has_automatic) {
            set("that mode of `gain`", TWIDDLE_SOAPY(SoapySDRDevice_setGainMode), !asked);
        }
        const SoapySDRRange range = call(TWIDDLE_SOAPY(SoapySDRDevice_getGainRange));
        const bool has_range = range.minimum < range.maximum;
        if (asked && has_range && (*asked < range.minimum || *asked > range.maximum)) {
            throw FileError(concat(name, " has no gain of ", *asked, " dB; give a `gain` from ",
                                   range.minimum, " to ", range.maximum));
        }
        if (asked) {
            set(concat("a `gain` of ", *asked, " dB"), TWIDDLE_SOAPY(SoapySDRDevice_setGain),
                *asked);
        }
        const double gain = call(TWIDDLE_SOAPY(SoapySDRDevice_getGain));
        if (asked && std::abs(gain - *asked) > 0.5) {
            warn(concat(name, " has set a gain of ", gain, " dB in place of ", *asked));
        } else if (!asked && !has_automatic && has_range) {
            warn(concat(name, " has no automatic gain, and stays at ", gain, " dB; give `gain`"));
        }
    }

    void apply(const Settings& settings) const {
        if (settings.antenna) {
            const Words antennas = list(TWIDDLE_SOAPY(SoapySDRDevice_listAntennas));
            if (!has(antennas, *settings.antenna)) {
                throw FileError(
                    concat(name, " has no such antenna; its antennas are ", listed(antennas)));
            }
            set("that antenna", TWIDDLE_SOAPY(SoapySDRDevice_setAntenna),
                settings.antenna->c_str());
        }
        if (settings.bandwidth) {
            set("that bandwidth", TWIDDLE_SOAPY(SoapySDRDevice_setBandwidth), *settings.bandwidth);
        }
    }

    /// Sets the layout's format and full scale, and returns SoapySDR's name for the format.
    [[nodiscard]] std::string choose_format(Layout& layout) const {
        double full_scale = 0;
        const std::string native =
            take(call(TWIDDLE_SOAPY(SoapySDRDevice_getNativeStreamFormat), &full_scale));
        const Words offered = list(TWIDDLE_SOAPY(SoapySDRDevice_getStreamFormats));
        // A driver scales its floats itself, so they come next after the native format.
        Words known{"CF32", "CS16", "CS8", "CU16", "CU8", "CS32", "CF64"};
        if (const auto own = std::ranges::find(known, native); own != known.end()) {
            std::rotate(known.begin(), own, own + 1);
        }
        Words usable;
        for (const std::string& each : known) {
            const Format format = parse_format(detail::lower_case(each));
            if (!offered.empty() && !has(offered, each)) {
                continue;
            }
            usable.push_back(to_string(format));
            if (layout.format.value.value_or(format) != format) {
                continue;
            }
            layout.format.offer(format, Origin::header);
            // Drivers state 2048 for 12 bits in 16, but 32767, 32768 or even 65536 for all 16.
            if (each == native && each.starts_with("CS") && full_scale >= 1 &&
                full_scale < detail::usual_levels(format).full_scale - 1) {
                layout.full_scale = full_scale;
            }
            return each;
        }
        throw FileError(usable.empty()
                            ? concat(name, " gives no complex samples that Twiddle reads, only ",
                                     listed(offered))
                            : concat(name, " gives the sample types ", listed(usable),
                                     "; leave out `format`, or name one of those"));
    }

    SoapySDRDevice* device;
    std::size_t channel;
    const std::string& name;
    Words& warnings;
};

class SoapyRadio final : public Radio {
public:
    SoapyRadio(const Arguments& arguments, const Settings& settings, const std::string& name,
               const RecordingOptions& options, Layout& layout)
        : device_(arguments, name, layout.warnings) {
        std::vector<std::size_t> channels(options.channels.value_or(1));
        std::iota(channels.begin(), channels.end(), settings.first_channel);
        const auto present = TWIDDLE_SOAPY(SoapySDRDevice_getNumChannels)(device_.get(), receive);
        if (channels.back() >= present) {
            throw FileError(concat(name, " has ", present, " receive channel(s), counted from 0, ",
                                   "and so no channel ", channels.back()));
        }
        // What the user leaves open, the other channels take from the first.
        std::optional<double> rate = options.sample_rate;
        std::optional<double> center = options.center;
        for (const std::size_t channel : channels) {
            const Receiver receiver{device_.get(), channel, name, layout.warnings};
            const double own_rate = receiver.set_rate(rate);
            const std::optional<double> own_center = receiver.set_center(center);
            if (channel == channels[0]) {
                layout.sample_rate = {own_rate, rate ? Origin::option : Origin::header};
                layout.center = {own_center, center       ? Origin::option
                                             : own_center ? Origin::header
                                                          : Origin::unknown};
                rate = rate.value_or(own_rate);
                center = center ? center : own_center;
            }
            receiver.apply(settings);
            receiver.set_gain(options.gain);
        }
        const std::string format =
            Receiver{device_.get(), channels[0], name, layout.warnings}.choose_format(layout);
        sample_bytes_ = layout.format.value.value().sample_bytes();
        stream_ = {
            TWIDDLE_SOAPY(SoapySDRDevice_setupStream)(device_.get(), receive, format.c_str(),
                                                      channels.data(), channels.size(), nullptr),
            Closer{device_.get(), false}};
        if (!stream_) {
            throw FileError(concat(name, " cannot stream ", channels.size(), " channel(s) of ",
                                   format, reason(), "; try another `format` or fewer `channels`"));
        }
        // A longer read could lose the samples that a driver has gathered when it meets an error.
        block_samples_ = std::clamp<std::size_t>(
            TWIDDLE_SOAPY(SoapySDRDevice_getStreamMTU)(device_.get(), stream_.get()), 64, 1 << 20);
        apart_.resize(channels.size() * block_samples_ * sample_bytes_);
        for (std::size_t place = 0; place < channels.size(); ++place) {
            buffers_.push_back(&apart_[place * block_samples_ * sample_bytes_]);
        }
    }

    [[nodiscard]] std::size_t block_samples() const override { return block_samples_; }

    Block read(std::chrono::microseconds timeout) override {
        if (bool& is_active = stream_.get_deleter().is_active; !is_active) {
            activate();
            is_active = true;
        }
        int flags = 0;
        long long nanoseconds = 0;
        const int count = read_stream_(device_.get(), stream_.get(), buffers_.data(),
                                       block_samples_, &flags, &nanoseconds, timeout.count());
        // Drivers differ on whether an abrupt end's loss comes before its block or after it, so
        // the block is counted as lost too.
        if (count == SOAPY_SDR_OVERFLOW || count == SOAPY_SDR_CORRUPTION ||
            (count >= 0 && (flags & SOAPY_SDR_END_ABRUPT) != 0)) {
            return {.is_loss = true};
        }
        if (count == SOAPY_SDR_TIMEOUT) {
            return {};
        }
        check(count);
        return {interleaved(std::min(static_cast<std::size_t>(count), block_samples_)),
                (flags & SOAPY_SDR_HAS_TIME) != 0 ? std::optional<std::int64_t>{nanoseconds}
                                                  : std::nullopt};
    }

    Words take_messages() override { return SoapyLibrary::get().take_messages(); }

private:
    struct Closer {
        SoapySDRDevice* device;
        bool is_active;

        void operator()(SoapySDRStream* stream) const {
            if (is_active) {
                TWIDDLE_SOAPY(SoapySDRDevice_deactivateStream)(device, stream, 0, 0);
            }
            TWIDDLE_SOAPY(SoapySDRDevice_closeStream)(device, stream);
        }
    };

    static void check(int status) {
        if (status < 0) {
            const std::string why = reason();
            throw FileError(
                concat("its driver reports ", TWIDDLE_SOAPY(SoapySDR_errToStr)(status), why));
        }
    }

    /// A USRP starts several channels only at a stated time, and other drivers refuse a time.
    void activate() {
        const auto start = [&](int flags, long long nanoseconds) {
            return TWIDDLE_SOAPY(SoapySDRDevice_activateStream)(device_.get(), stream_.get(), flags,
                                                                nanoseconds, 0);
        };
        constexpr long long lead = 100'000'000;
        const bool is_timed =
            buffers_.size() > 1 &&
            TWIDDLE_SOAPY(SoapySDRDevice_hasHardwareTime)(device_.get(), "") && !has_failed() &&
            start(SOAPY_SDR_HAS_TIME,
                  TWIDDLE_SOAPY(SoapySDRDevice_getHardwareTime)(device_.get(), "") + lead) == 0;
        if (!is_timed) {
            check(start(0, 0));
        }
    }

    std::span<const std::byte> interleaved(std::size_t samples) {
        const std::size_t channels = buffers_.size();
        if (channels == 1) {
            return std::span{apart_}.first(samples * sample_bytes_);
        }
        joined_.resize(samples * channels * sample_bytes_);
        for (std::size_t channel = 0; channel < channels; ++channel) {
            for (std::size_t index = 0; index < samples; ++index) {
                std::memcpy(&joined_[(index * channels + channel) * sample_bytes_],
                            &apart_[(channel * block_samples_ + index) * sample_bytes_],
                            sample_bytes_);
            }
        }
        return joined_;
    }

    OpenDevice device_;
    std::unique_ptr<SoapySDRStream, Closer> stream_{nullptr, Closer{}};
    decltype(SoapySDRDevice_readStream)* read_stream_ = TWIDDLE_SOAPY(SoapySDRDevice_readStream);
    std::size_t sample_bytes_ = 0;
    std::size_t block_samples_ = 0;
    std::vector<std::byte> apart_;  // a block for each channel
    std::vector<void*> buffers_;
    std::vector<std::byte> joined_;
};

}  // namespace

std::unique_ptr<Radio> open_soapy(const std::string& arguments, const std::string& name,
                                  const RecordingOptions& options, Layout& layout) {
    Arguments pairs = take(TWIDDLE_SOAPY(SoapySDRKwargs_fromString)(arguments.c_str()));
    // A driver ignores a key that it does not know, so soapy:rtlsdr would open any radio.
    const auto is_bare = [](const auto& pair) { return pair.second.empty(); };
    if (!pairs.contains("driver") && std::ranges::any_of(pairs, is_bare)) {
        throw FileError(name +
                        " must name its radio by keys and values, as in soapy:driver=rtlsdr");
    }
    const Settings settings{pairs, name};
    return std::make_unique<SoapyRadio>(pairs, settings, name, options, layout);
}

}  // namespace twiddle::io
