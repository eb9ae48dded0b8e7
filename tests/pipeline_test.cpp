// Every stage, through each of the three executors, against direct sums in long double.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "modem/cpu/forms.hpp"
#include "modem/engine.hpp"
#include "modem/tables.hpp"
#include "pipeline/kernel_source.hpp"
#include "support/cache.hpp"
#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/constellation.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::pipeline_test {
namespace {

using namespace detail::stages;
using pipeline::List;
using pipeline::Method;
using testing::HasSubstr;
using Pair = std::complex<float>;
using Row = std::vector<Exact>;

constexpr double tolerance = 1e-6;

Row dft(const Row& row, int sign) {
    const std::vector<std::complex<double>> input{row.begin(), row.end()};
    const DirectSum sum{{row.size()}, sign};
    Row bins;
    for (std::size_t bin = 0; bin < row.size(); ++bin) {
        bins.push_back(sum.at(input, bin, row.size()));
    }
    return bins;
}

template <class Entry>
Row times(Row row, const std::vector<Entry>& table) {
    row.resize(table.size());
    std::ranges::transform(row, table, row.begin(), [](Exact a, Entry b) { return a * Exact{b}; });
    return row;
}

template <class T>
double distance(const std::vector<T>& got, const Row& expected) {
    Distance distance;
    for (std::size_t index = 0; index < got.size(); ++index) {
        distance.add(Exact{got[index]}, expected.at(index));
    }
    return distance.value();
}

template <class T, class Element>
T* address(const View<Element>& view) {
    return static_cast<T*>(view.address());
}

template <class T, class Element>
Piece<T> piece(const View<Element>& view, std::size_t begin, std::size_t count) {
    return {address<T>(view), static_cast<std::int64_t>(begin),
            static_cast<std::int64_t>(begin + count)};
}

/// The parameter is the executor. The names of those on a card end as all GPU tests' do.
class Stages : public DeviceTest, public testing::WithParamInterface<Method> {
protected:
    void SetUp() override { open(GetParam() == Method::cpu ? "cpu" : "gpu"); }

    /// Fused teams of these sizes share a warp, straddle warps, and have whole warps. The modem has
    /// kernels for powers of two even when none can be compiled.
    [[nodiscard]] static std::vector<std::size_t> sizes() {
        if (GetParam() == Method::cpu) {
            return {128, 15, 100};
        }
        return {15, 100, GetParam() == Method::fused ? 2048U : 88U};
    }
    /// Enough for several threads or blocks, but few where a direct sum is slow.
    static std::size_t frames_for(std::size_t size) { return size > 128 ? 7 : 150; }

    /// Runs the first frame, and then the rest.
    void run(List list, std::size_t frames) {
        const auto queue = device.backend()->make_queue(nullptr);
        const WithVariable compiler{"TWIDDLE_NVRTC", GetParam() == Method::fused ? nullptr : "off"};
        pipeline::Runner pipeline{
            std::move(list), {*device.backend(), *queue}, modem::modem_catalog};
        if (is_hopper(device) || !pipeline.explain().ends_with("shared memory")) {
            EXPECT_EQ(pipeline.method(), GetParam()) << pipeline.explain();
        }
        pipeline.run({0, 1});
        pipeline.run({1, frames - 1});
        pipeline.flush();
        queue->wait();
    }

    struct Call {
        const modem::Tables& tables;
        std::size_t frames;
    };

    /// Gives the `count` values that the sink writes.
    template <class Source, class Sink, class Out, class... Steps, class In>
    std::vector<Out> run_modem(const Call& call, modem::Job job, const Buffer<In>& in,
                               std::size_t count) {
        const auto out = device.allocate<Out>({count});
        const modem::SymbolStage stage{
            call.tables,
            {job, address<std::byte>(in), address<std::byte>(out), in.size_bytes(),
             out.size_bytes(), 1, static_cast<unsigned>(call.frames)}};
        List list{Source{stage}, static_cast<std::size_t>(call.tables.size)};
        (list.then(Steps{}), ...).into(Sink{stage});
        run(std::move(list), call.frames);
        return device.download(out);
    }

    void check_complex_maps(std::size_t size);
    void check_real_maps(std::size_t size);
    void check_traces(std::size_t size);
    void check_groups_and_levels(std::size_t size);
    void check_modem(std::size_t size);
};

std::string executor_name(const testing::TestParamInfo<Method>& instance) {
    return std::array{"fused_gpu", "staged_gpu", "cpu"}.at(
        static_cast<std::size_t>(instance.param));
}

INSTANTIATE_TEST_SUITE_P(, Stages, testing::Values(Method::cpu, Method::fused, Method::staged),
                         executor_name);

/// What the two outputs of a list should hold: values 1 to `hop` of each frame one after another,
/// and all the frames added up where they lie.
struct Outputs {
    Outputs(pipeline::Framing shape, std::size_t frames)
        : framing(shape), added(shape.span_of(frames)) {}

    void take(const Row& row) {
        const auto place = added.begin() + std::ssize(stored);
        std::transform(row.begin(), row.end(), place, place, std::plus{});
        std::copy_n(row.begin() + 1, framing.hop, std::back_inserter(stored));
    }

    pipeline::Framing framing;
    Row stored;
    Row added;
};

/// The second of three channels of big-endian integers, with every correction.
void Stages::check_complex_maps(std::size_t size) {
    const pipeline::Framing framing{size, size / 3};
    const std::size_t frames = frames_for(size);
    const std::size_t samples = framing.span_of(frames);
    const Format format = parse_format("ci16_be");
    std::vector<double> numbers = random_numbers(6 * samples, 1);
    std::ranges::transform(numbers, numbers.begin(),
                           [](double x) { return std::round(2000 * x) / 32768; });
    std::vector<std::byte> stored(2 * numbers.size());
    encode_samples(format, numbers, stored);
    const auto window = random_values<double>(size, 2);
    const auto response = random_values<std::complex<double>>(size, 3);

    Outputs expected{framing, frames};
    for (std::size_t frame = 0; frame < frames; ++frame) {
        Row row;
        for (std::size_t index = 0; index < size; ++index) {
            const double* const sample = &numbers[6 * (frame * framing.hop + index) + 2];
            row.emplace_back((sample[1] * 32768 - 100.5) / 2048,
                             (sample[0] * 32768 - 100.5) / 2048);
        }
        const Exact mean = std::reduce(row.begin(), row.end()) / static_cast<long double>(size);
        std::ranges::for_each(row, [&](Exact& value) { value -= mean; });
        expected.take(dft(times(dft(times(row, window), -1), response), 1));
    }

    const auto input = device.upload(std::span{stored});
    const auto kept = device.allocate<Pair>({expected.stored.size()});
    const auto added = device.allocate<Pair>({samples});
    List list{framing, {format, {2048, 100.5, true}, 3}};
    list.then(Detrend{}).multiply(window).then(Fft{}).multiply(response).then(Ifft{});
    list.into(Store<Value>{framing.hop, 1, static_cast<int>(framing.hop),
                           piece<Value>(kept, 0, kept.size())});
    list.into(
        OverlapAdd<Value>{framing.hop, 0, static_cast<int>(size), piece<Value>(added, 0, samples)});
    list.get<Samples>().piece = piece<const std::byte>(input.rows(4, input.size() - 4), 0, samples);
    run(std::move(list), frames);
    EXPECT_LT(distance(device.download(kept), expected.stored), tolerance);
    EXPECT_LT(distance(device.download(added), expected.added), tolerance);
}

/// The first and the last frames reach outside the samples.
void Stages::check_real_maps(std::size_t size) {
    constexpr std::size_t lead = 5;
    const pipeline::Framing framing{size, size / 2};
    const std::size_t frames = frames_for(size);
    const auto samples = random_values<float>(framing.span_of(frames) - 2 * lead, 4);
    const auto response = random_values<std::complex<double>>(size / 2 + 1, 5);
    const auto window = random_values<double>(size, 6);

    Row padded(framing.span_of(frames));
    std::ranges::copy(samples, padded.begin() + lead);
    Outputs expected{framing, frames};
    for (std::size_t frame = 0; frame < frames; ++frame) {
        const Exact* const first = &padded[frame * framing.hop];
        Row bins = times(dft({first, first + size}, -1), response);
        while (bins.size() < size) {
            bins.push_back(std::conj(bins[size - bins.size()]));
        }
        Row row = times(dft(bins, 1), window);
        std::ranges::for_each(row, [](Exact& value) { value.imag(0); });
        expected.take(row);
    }

    const auto input = device.upload(std::span{samples});
    const auto kept = device.allocate<float>({expected.stored.size()});
    const auto added = device.allocate<float>({padded.size()});
    List list{framing, {Format::rf32, {}, 1, true}};
    list.then(Rfft{}).multiply(response).inverse_real_fft(size).multiply(window);
    list.into(Store<float>{framing.hop, 1, static_cast<int>(framing.hop),
                           piece<float>(kept, 0, kept.size())});
    list.into(OverlapAdd<float>{framing.hop, 0, static_cast<int>(size),
                                piece<float>(added, 0, added.size())});
    list.get<Samples>().piece = piece<const std::byte>(input, lead, samples.size());
    run(std::move(list), frames);
    EXPECT_LT(distance(device.download(kept), expected.stored), tolerance);
    EXPECT_LT(distance(device.download(added), expected.added), tolerance);
}

/// A reducer's results on a device, and what they should be.
struct Reduction {
    Reduction(const Device& on, std::size_t bins)
        : device(on),
          max(on.allocate<float>({bins})),
          sum(on.allocate<double>({bins})),
          min(on.allocate<float>({bins})),
          expected_max(bins),
          expected_sum(bins),
          expected_min(bins, std::numeric_limits<float>::max()) {
        on.upload(std::vector(bins, std::numeric_limits<float>::max()), min);
    }

    [[nodiscard]] Reduce stage(Keep keep) const {
        return {keep, static_cast<int>(max.size()), address<float>(max), address<double>(sum),
                address<float>(min)};
    }
    /// Returns whether the max rose.
    bool expect(std::size_t bin, long double power) {
        const long double before = expected_max[bin].real();
        expected_max[bin] = std::max(before, power);
        expected_sum[bin] += power;
        expected_min[bin] = std::min(expected_min[bin].real(), power);
        return power > before;
    }
    void check() const {
        EXPECT_LT(distance(device.download(max), expected_max), tolerance);
        EXPECT_LT(distance(device.download(sum), expected_sum), tolerance);
        // The least power is small beside the rounding error of its frame.
        EXPECT_LT(distance(device.download(min), expected_min), 20 * tolerance);
    }

    const Device& device;
    Buffer<float> max;
    Buffer<double> sum;
    Buffer<float> min;
    Row expected_max;
    Row expected_sum;
    Row expected_min;
};

/// Two reducers share the pass.
void Stages::check_traces(std::size_t size) {
    const std::size_t frames = frames_for(size);
    const auto samples = random_values<Pair>(frames * size, 7);
    Reduction traces{device, size};
    for (std::size_t frame = 0; frame < frames; ++frame) {
        const Row bins = dft({&samples[frame * size], &samples[frame * size] + size}, -1);
        for (std::size_t bin = 0; bin < size; ++bin) {
            traces.expect(bin, std::norm(bins[bin]));
        }
    }
    const auto input = device.upload(std::span{samples});
    const Reduction hold{device, size};
    List list{{size, size}, {Format::cf32}};
    list.then(Fft{}).then(Power{}).into(hold.stage(Keep::max)).into(traces.stage(Keep::traces));
    list.get<Samples>().piece = piece<const std::byte>(input, 0, samples.size());
    run(std::move(list), frames);
    traces.check();
    EXPECT_LT(distance(device.download(hold.max), traces.expected_max), tolerance);
}

/// Frame 2 holds a NaN. A group has three frames, and a level is an octave, from 1 up.
void Stages::check_groups_and_levels(std::size_t size) {
    constexpr int levels = 12;
    const std::size_t frames = frames_for(size);
    const std::size_t bins = size / 2 + 1;
    const std::size_t groups = (frames + 2) / 3;
    auto samples = random_values<double>(frames * size, 8);
    samples[2 * size + 3] = NAN;
    Reduction all{device, bins};
    Reduction grouped{device, groups * bins};
    std::vector<Count> expected_counts(levels * bins);
    std::vector<Count> expected_frames(groups);
    std::vector<Count> max_frames(bins);
    for (std::size_t frame = 0; frame < frames; frame += frame == 1 ? 2 : 1) {
        const Row row = dft({&samples[frame * size], &samples[frame * size] + size}, -1);
        ++expected_frames[frame / 3];
        for (std::size_t bin = 0; bin < bins; ++bin) {
            const long double power = std::norm(row[bin]) / (bin == 0 || 2 * bin == size ? 2 : 1);
            max_frames[bin] = all.expect(bin, power) ? frame : max_frames[bin];
            grouped.expect(frame / 3 * bins + bin, power);
            ++expected_counts[static_cast<std::size_t>(
                                  std::clamp(std::ilogb(power), 0, levels - 1)) *
                                  bins +
                              bin];
        }
    }
    const auto input = device.upload(std::span{samples});
    const auto skipped = device.allocate<Count>({1});
    const auto peaks = device.allocate<Count>({bins});
    const auto group_frames = device.allocate<Count>({groups});
    const auto counts = device.allocate<Count>({levels * bins});
    Reduce reduce = all.stage(Keep::times);
    reduce.peaks = address<Count>(peaks);
    reduce.groups = {address<float>(grouped.max),
                     address<double>(grouped.sum),
                     address<Count>(group_frames),
                     1.0 / 3,
                     groups,
                     bins};
    List list{{size, size}, {Format::rf64}};
    list.then(Rfft{}).then(SkipNonFinite{address<Count>(skipped)}).then(Power{});
    list.then(HalveEnds{static_cast<int>(size)}).into(reduce);
    list.into(Histogram{address<Count>(counts), static_cast<int>(bins), levels, 1, 0});
    list.get<Samples>().piece = piece<const std::byte>(input, 0, samples.size());
    run(std::move(list), frames);

    all.check();
    EXPECT_EQ(device.download(skipped).front(), 1);
    EXPECT_EQ(device.download(group_frames), expected_frames);
    EXPECT_EQ(device.download(counts), expected_counts);
    EXPECT_LT(distance(device.download(grouped.max), grouped.expected_max), tolerance);
    EXPECT_LT(distance(device.download(grouped.sum), grouped.expected_sum), tolerance);
    std::vector<Count> keys = device.download(peaks);
    std::ranges::transform(keys, keys.begin(), Reduce::frame_of_key);
    EXPECT_EQ(keys, max_frames);
}

/// 256-QAM, whose labels are whole bytes, on all carriers but one.
void Stages::check_modem(std::size_t size) {
    using namespace modem;
    constexpr std::size_t prefix = 3;
    const std::size_t frames = frames_for(size);
    const OfdmLayout layout = OfdmLayout::plain(size, prefix).with_nulls(std::array{2});
    const Constellation constellation{Modulation::qam256};
    const std::vector<std::complex<double>> points = constellation.points();
    std::vector<std::uint8_t> labels;
    Row sent;
    Row samples;
    const std::vector<double> random = random_numbers(frames * size, 9);
    for (std::size_t frame = 0; frame < frames; ++frame) {
        Row bins(size);
        for (const int carrier : layout.data) {
            labels.push_back(static_cast<std::uint8_t>(128 * (random[labels.size()] + 1)));
            bins[layout.bin_of(carrier)] = sent.emplace_back(points[labels.back()]) /
                                           std::sqrt(static_cast<long double>(size));
        }
        const Row body = dft(bins, 1);
        samples.insert(samples.end(), body.end() - prefix, body.end());
        samples.insert(samples.end(), body.begin(), body.end());
    }

    const DeviceTables tables{*device.backend(), layout, constellation, layout.data, size};
    const auto bytes = device.upload(std::span{labels});
    const std::vector<Pair> rounded{samples.begin(), samples.end()};
    const auto waveform = device.upload(std::span{rounded});
    const Call call{tables.get(), frames};
    EXPECT_LT(distance(run_modem<MapCarriers, AddPrefix, Pair, Ifft>(call, Job::modulate, bytes,
                                                                     samples.size()),
                       samples),
              tolerance);
    EXPECT_LT(distance(run_modem<DropPrefix, DemapValues, Pair, Fft>(call, Job::points, waveform,
                                                                     sent.size()),
                       sent),
              tolerance);
    EXPECT_EQ((run_modem<DropPrefix, Demap<true>, std::uint8_t, Fft>(call, Job::hard, waveform,
                                                                     labels.size())),
              labels);
    EXPECT_EQ((run_modem<MapCarriers, Demap<false>, std::uint8_t, Ifft, Fft>(call, Job::loopback,
                                                                             bytes, labels.size())),
              labels);
}

TEST_P(Stages, AgreeWithDirectSums) {
    for (const std::size_t size : sizes()) {
        SCOPED_TRACE(size);
        check_complex_maps(size);
        check_real_maps(size);
        check_traces(size);
        check_groups_and_levels(size);
        check_modem(size);
    }
}

TEST(StageList, NamesItsKernel) {
    List list{{64, 32}, {Format::ci16}};
    list.multiply(std::vector<double>(64, 1)).then(Fft{}).then(Power{}).into(Reduce{});
    EXPECT_EQ(pipeline::KernelSource{list}.kernel,
              "twiddle::detail::stages::list_kernel<64, 8, "
              "twiddle::detail::stages::PlainSamples<short, true>, "
              "twiddle::detail::stages::Multiply<float>, "
              "twiddle::detail::stages::Transform<false, false, false>, "
              "twiddle::detail::stages::Power, "
              "twiddle::detail::stages::ReduceTo<(twiddle::detail::stages::Keep)0>>");
}

TEST(StageList, RefusesAStageThatCannotTakeTheFrame) {
    List list{{64, 32}, {Format::cf32}};
    const auto error = error_from<ArgumentError>;
    EXPECT_THAT(error([&] { list.then(Rfft{}); }), HasSubstr("cannot follow complex values"));
    EXPECT_THAT(error([&] { list.into(Reduce{}); }), HasSubstr("a sink of real values"));
    EXPECT_THAT(error([&] { list.multiply(std::vector<double>(33)); }), HasSubstr("33 entries"));
    list.into(Store<Value>{64, 0, 64});
    EXPECT_THAT(error([&] { list.then(Fft{}); }), HasSubstr("cannot follow a sink"));
}

}  // namespace
}  // namespace twiddle::test::pipeline_test
