// Whole files through the FFT and the modem, as a C++ program calls them.
#include <filesystem>
#include <numbers>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/analysis.hpp"
#include "twiddle/error.hpp"
#include "twiddle/file_fft.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle::test::jobs_test {
namespace {

namespace fs = std::filesystem;
using Complex = std::complex<float>;
using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(FileJobs);

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::string name = fs::temp_directory_path() / "twiddle-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) {
            throw FileError("cannot make a temporary folder");
        }
        path_ = name;
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    [[nodiscard]] fs::path operator/(const char* name) const { return path_ / name; }

private:
    fs::path path_;
};

Recording in_memory(const std::vector<Complex>& samples) {
    RecordingInfo info;
    info.name = "samples";
    info.format = parse_format("cf32");
    info.captures = {{}};
    return {info, std::as_bytes(std::span{samples})};
}

TEST_P(FileJobs, TheRowsOfARecordingMatchDirectSums) {
    constexpr std::size_t length = 60;
    const TemporaryFolder folder;
    const auto samples = random_values<Complex>(5 * length + 7, 1);
    FileFft job{in_memory(samples), {.length = length, .verify = true}};
    EXPECT_EQ(job.rows(), 5);
    OutputFile output{folder / "bins.npy"};
    const FileFftResult result = job.run(device, &output);
    output.commit();
    EXPECT_LT(result.error.value_or(1), 1e-6);
    EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("last 7 samples")));

    const NpyFile written{folder / "bins.npy"};
    ASSERT_EQ(written.shape(), (Shape{5, length}));
    std::vector<double> numbers(2 * written.shape().size());
    written.read(0, numbers);
    const std::vector<std::complex<double>> wide(samples.begin(), samples.end());
    const DirectSum sum{{length}, -1};
    Distance distance;
    for (std::size_t index = 0; index < written.shape().size(); ++index) {
        const auto row = std::span{wide}.subspan(index / length * length, length);
        distance.add({numbers[2 * index], numbers[2 * index + 1]},
                     sum.at(row, index % length, length));
    }
    EXPECT_LT(distance.value(), 1e-6);
    EXPECT_THAT(error_from<StateError>([&] { job.run(device, nullptr); }), HasSubstr("already"));
}

TEST_P(FileJobs, AFileThatIsStoppedEarlyIsAnError) {
    const std::vector<Complex> samples(64);
    FileFft job{in_memory(samples), {.length = 8}};
    int calls = 0;
    const auto stop = [&](std::uint64_t /*rows*/) { return ++calls < 0; };
    EXPECT_THAT(error_from<Error>([&] { job.run(device, nullptr, stop); }),
                HasSubstr("ended after 0 of its 8 rows"));
    EXPECT_EQ(calls, 1);
}

/// Sends the same byte, and leaves the recording in the folder.
OfdmTransmission transmit(const Device& device, const ModemOptions& options, std::uint8_t byte,
                          std::size_t count, const TemporaryFolder& folder) {
    const auto read = [&](std::span<std::uint8_t> buffer) {
        const std::size_t size = std::min(buffer.size(), count);
        std::ranges::fill(buffer.first(size), byte);
        count -= size;
        return size;
    };
    OutputFile samples{folder / "air.sigmf-data"};
    OfdmTransmission sent = transmit_ofdm(device, options, read, samples);
    samples.commit();
    RecordingInfo info;
    info.captures = {{}};
    sent.write(info);
    OutputFile metadata{folder / "air.sigmf-meta"};
    metadata.write(sigmf_metadata(info, ""));
    metadata.commit();
    return sent;
}

TEST_P(FileJobs, EqualCarriersAreSentAsAnImpulseAndComeBack) {
    constexpr std::size_t bytes = 300000;  // two pieces
    const TemporaryFolder folder;
    EXPECT_EQ(transmit(device, {OfdmLayout::plain(64, 0)}, 0xff, bytes, folder).symbols(), 18750);
    Recording recording{folder / "air.sigmf-meta"};
    ASSERT_EQ(recording.info().samples, 18750 * 64);
    std::vector<Complex> last(64);
    recording.read(std::uint64_t{18749} * 64, std::as_writable_bytes(std::span{last}));
    const Complex point = Complex{1, 1} / std::numbers::sqrt2_v<float>;
    for (std::size_t index = 0; index < last.size(); ++index) {
        EXPECT_LT(std::abs(last[index] - (index == 0 ? 8.0F * point : 0)), 2e-6);
    }

    std::vector<std::uint8_t> payload;
    const auto receive = [&](bool goes_on) {
        payload.clear();
        const auto keep = [&](std::span<const std::uint8_t> piece) {
            payload.insert(payload.end(), piece.begin(), piece.end());
            return goes_on;
        };
        return receive_ofdm(device, recording, {.on_payload = keep});
    };
    EXPECT_FALSE(receive(false).intact);
    EXPECT_LT(payload.size(), bytes);
    EXPECT_TRUE(receive(true).intact);
    EXPECT_TRUE(payload == std::vector<std::uint8_t>(bytes, 0xff));
}

TEST_P(FileJobs, ARecordingHasOneChannelOfOfdm) {
    const TemporaryFolder folder;
    EXPECT_THAT(error_from<ArgumentError>([&] { transmit(device, {.channels = 2}, 0, 1, folder); }),
                HasSubstr("one channel"));
    EXPECT_FALSE(fs::exists(folder / "air.sigmf-data"));
}

TEST_P(FileJobs, SlowChannelsWhoseTotalsAreTooLargeTakeTurns) {
    constexpr std::size_t size = 1 << 17;
    RecordingInfo info;
    info.format = parse_format("ri8");
    info.channels = 256;
    std::vector<std::int8_t> samples(info.channels * size);
    for (std::size_t index = 0; index < samples.size(); ++index) {
        samples[index] = static_cast<std::int8_t>(index % info.channels % 101);
    }
    Recording recording{info, std::as_bytes(std::span{samples})};
    const Analysis analysis =
        analyze(device, recording, {{.fft_size = size, .traces = TraceSet::max}});
    ASSERT_EQ(analysis.spectra.size(), info.channels);
    for (std::size_t channel = 0; channel < info.channels; ++channel) {
        const double offset = static_cast<double>(channel % 101) / 128;
        EXPECT_NEAR(analysis.spectra[channel].traces.max[0], offset * offset, 1e-6);
    }
}

}  // namespace
}  // namespace twiddle::test::jobs_test
