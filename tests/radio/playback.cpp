// A SoapySDR driver that plays a file round and round, with the faults that real drivers have.
//
//   file=PATH      samples in the stream's format, with the channels interleaved
//   native=CS16    the native format, and scale=N its stated full scale; CF32 is offered too
//   lose=A:N/B:M   loses N samples after the first A of the signal, and so on
//   report=        how it says so: overflow, abrupt, corruption or nothing
//   clock=         exact, none or jitter
//   end=N          after N samples of the signal it does what then= says: error, timeout or zero
//   paced=1        plays in real time, and delay=MS takes that long to start
//   mark=N         makes a note when it has played N samples
//   radios=N       how many are found; busy=1 makes them fail to open
//   agc=0          has no automatic gain
//   usrp=1         has a clock, and starts several channels only at a stated time
//   mute=1         fails when it is asked for its frequency or whether it has automatic gain
//   say=TEXT       logs a warning when it opens and another as it streams
//
// It writes what is done to it in radio.log.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using SoapySDR::Kwargs;
using Words = std::vector<std::string>;

std::string setting(const Kwargs& arguments, const std::string& key, const std::string& usual) {
    return arguments.contains(key) ? arguments.at(key) : usual;
}

class Playback final : public SoapySDR::Device {
public:
    explicit Playback(Kwargs arguments) : arguments_(std::move(arguments)) {
        if (get("busy") == "1") {
            throw std::runtime_error("usb_claim_interface error -6");
        }
        std::ifstream file{get("file"), std::ios::binary};
        signal_.assign(std::istreambuf_iterator<char>{file}, {});
        std::istringstream losses{get("lose")};
        char mark = 0;
        for (std::size_t first = 0, count = 0; losses >> first >> mark >> count; losses >> mark) {
            losses_[first] = count;
        }
        SoapySDR::log(SOAPY_SDR_INFO, "Opening the playback radio");
        say(" at the start");
    }
    ~Playback() override { note("closed"); }

    // NOLINTBEGIN(readability-identifier-naming)
    size_t getNumChannels(int /*direction*/) const override { return 2; }
    Words getStreamFormats(int /*direction*/, size_t /*channel*/) const override {
        return {get("native", "CF32"), "CF32"};
    }
    std::string getNativeStreamFormat(int /*direction*/, size_t /*channel*/,
                                      double& full_scale) const override {
        full_scale = std::stod(get("scale", "1"));
        return get("native", "CF32");
    }

    Words listAntennas(int /*direction*/, size_t /*channel*/) const override {
        return {"RX1", "RX2"};
    }
    void setAntenna(int /*direction*/, size_t channel, const std::string& name) override {
        note("antenna", channel, name);
    }
    void setBandwidth(int /*direction*/, size_t channel, double hertz) override {
        note("bandwidth", channel, std::llround(hertz));
    }

    bool hasGainMode(int /*direction*/, size_t /*channel*/) const override {
        answer();
        return get("agc") != "0";
    }
    void setGainMode(int /*direction*/, size_t channel, bool is_automatic) override {
        note("automatic", channel, is_automatic);
    }
    SoapySDR::Range getGainRange(int /*direction*/, size_t /*channel*/) const override {
        return {0, 48};
    }
    void setGain(int /*direction*/, size_t channel, double gain) override {
        gain_ = 6 * std::round(gain / 6);
        note("gain", channel, gain_);
    }
    double getGain(int /*direction*/, size_t /*channel*/) const override { return gain_; }

    SoapySDR::RangeList getFrequencyRange(int /*direction*/, size_t /*channel*/) const override {
        return {{24e6, 6e9}};
    }
    void setFrequency(int /*direction*/, size_t channel, double hertz,
                      const Kwargs& /*arguments*/) override {
        centers_.at(channel) = 100 * std::round(hertz / 100);
    }
    double getFrequency(int /*direction*/, size_t channel) const override {
        answer();
        return centers_.at(channel);
    }
    bool hasHardwareTime(const std::string& /*what*/) const override { return get("usrp") == "1"; }

    void setSampleRate(int /*direction*/, size_t /*channel*/, double rate) override {
        if (rate > 20e6) {
            throw std::runtime_error("that rate is too high");
        }
        rate_ = 1000 * std::round(rate / 1000);
    }
    double getSampleRate(int /*direction*/, size_t /*channel*/) const override { return rate_; }

    SoapySDR::Stream* setupStream(int /*direction*/, const std::string& format,
                                  const std::vector<size_t>& channels,
                                  const Kwargs& /*arguments*/) override {
        note("stream", format, channels.front(), channels.size());
        sample_bytes_ = SoapySDR::formatToSize(format);
        channels_ = channels.size();
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    size_t getStreamMTU(SoapySDR::Stream* /*stream*/) const override { return 4000; }
    int activateStream(SoapySDR::Stream* /*stream*/, int flags, long long /*time*/,
                       size_t /*samples*/) override {
        if (((flags & SOAPY_SDR_HAS_TIME) != 0) != (get("usrp") == "1" && channels_ > 1)) {
            return SOAPY_SDR_NOT_SUPPORTED;
        }
        if (channels_ > 1) {
            note("tuned", std::llround(centers_[0]), std::llround(centers_[1]));
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{std::stoi(get("delay", "0"))});
        const std::chrono::duration<double> date =
            std::chrono::system_clock::now().time_since_epoch();
        note("activated", std::to_string(date.count()));
        start_ = Clock::now();
        say(" in the stream");
        return 0;
    }
    int deactivateStream(SoapySDR::Stream* /*stream*/, int /*flags*/, long long /*time*/) override {
        note("deactivated");
        return 0;
    }

    int readStream(SoapySDR::Stream* /*stream*/, void* const* buffers, size_t count, int& flags,
                   long long& nanoseconds, long timeout) override {
        const std::size_t end = std::stoull(get("end", "1000000000000"));
        if (position_ >= end) {
            return fail(timeout);
        }
        if (const auto loss = losses_.extract(position_)) {
            position_ += loss.mapped();
            SoapySDR::log(SOAPY_SDR_SSI, "O");
            const std::string report = get("report", "overflow");
            if (report == "abrupt") {
                flags |= SOAPY_SDR_END_ABRUPT;
                return 1;
            }
            if (report != "nothing") {
                return report == "overflow" ? SOAPY_SDR_OVERFLOW : SOAPY_SDR_CORRUPTION;
            }
        }
        count = std::min(count, (losses_.empty() ? end : losses_.begin()->first) - position_);
        if (const std::string clock = get("clock", "exact"); clock != "none") {
            constexpr long long epoch = 1'700'000'000'000'000'000;
            const int jitter = clock == "jitter" && ++blocks_ % 2 == 0 ? 50'000 : 0;
            nanoseconds = epoch + std::llround(seconds_at(position_) * 1e9) + jitter;
            flags |= SOAPY_SDR_HAS_TIME;
        }
        play(buffers, count);
        if (std::to_string(position_) == get("mark")) {
            note("marked");
        }
        if (get("paced") == "1") {
            std::this_thread::sleep_until(start_ +
                                          std::chrono::duration<double>{seconds_at(position_)});
        }
        return static_cast<int>(count);
    }
    // NOLINTEND(readability-identifier-naming)

private:
    std::string get(const std::string& key, const std::string& usual = "") const {
        return setting(arguments_, key, usual);
    }
    double seconds_at(std::size_t sample) const { return static_cast<double>(sample) / rate_; }

    template <class... Parts>
    void note(const char* event, const Parts&... parts) {
        std::ofstream log{"radio.log", std::ios::app};
        log << event;
        ((log << ' ' << parts), ...);
        log << '\n';
    }
    void answer() const {
        if (get("mute") == "1") {
            throw std::runtime_error("no answer");
        }
    }
    void say(const std::string& when) const {
        if (!get("say").empty()) {
            SoapySDR::log(SOAPY_SDR_WARNING, get("say") + when + "\n");
        }
    }

    int fail(long timeout) const {
        if (get("then") == "timeout") {
            std::this_thread::sleep_for(std::chrono::microseconds{timeout});
            return SOAPY_SDR_TIMEOUT;
        }
        if (get("then") == "zero") {
            return 0;
        }
        SoapySDR::log(SOAPY_SDR_ERROR, "LIBUSB_ERROR_NO_DEVICE");
        return SOAPY_SDR_STREAM_ERROR;
    }

    void play(void* const* buffers, std::size_t count) {
        const std::size_t length = signal_.size() / sample_bytes_ / channels_;
        for (std::size_t done = 0; done < count;) {
            const std::size_t first = position_ % length;
            const std::size_t run = channels_ == 1 ? std::min(count - done, length - first) : 1;
            for (std::size_t channel = 0; channel < channels_; ++channel) {
                std::memcpy(static_cast<char*>(buffers[channel]) + done * sample_bytes_,
                            &signal_[(first * channels_ + channel) * sample_bytes_],
                            run * sample_bytes_);
            }
            done += run;
            position_ += run;
        }
    }

    Kwargs arguments_;
    std::vector<char> signal_;
    std::map<std::size_t, std::size_t> losses_;
    double rate_ = 1e6;
    std::array<double, 2> centers_{100e6, 200e6};
    double gain_ = 0;
    std::size_t sample_bytes_ = 0;
    std::size_t channels_ = 0;
    std::size_t position_ = 0;  // in the signal, lost samples included
    std::size_t blocks_ = 0;
    Clock::time_point start_;
};

SoapySDR::KwargsList find(const Kwargs& arguments) {
    SoapySDR::KwargsList found;
    for (int index = 0; index < std::stoi(setting(arguments, "radios", "1")); ++index) {
        const std::string serial = std::to_string(index);
        if (setting(arguments, "serial", serial) == serial) {
            found.push_back({{"serial", serial}, {"label", "Playback " + serial}});
        }
    }
    return found;
}

SoapySDR::Device* make(const Kwargs& arguments) {
    return new Playback{arguments};
}

const SoapySDR::Registry registry{"playback", find, make, SOAPY_SDR_ABI_VERSION};

}  // namespace
