// NVRTC needs no card, so every machine checks that the kernels of run-time lists compile.
#include <gmock/gmock.h>

#include <complex>

#include "compose/segment.hpp"
#include "core/gpu/kernel_headers.hpp"
#include "dsp/forms.hpp"
#include "fft/gpu/transform.hpp"
#include "modem/cpu/forms.hpp"
#include "pipeline/gpu/catalog.hpp"
#include "pipeline/kernel_source.hpp"
#include "support/cache.hpp"
#include "twiddle/constellation.hpp"

namespace twiddle::test::generated_kernel_test {
namespace {

using pipeline::List;
using testing::HasSubstr;
using namespace detail::stages;

constexpr int hopper = 90;
constexpr int oldest_card = 75;

void expect_compiles(const List& list, int architecture = hopper, const char* header = nullptr) {
    const TemporaryCache cache;
    const pipeline::KernelSource source{list, header};
    ASSERT_EQ(source.problem, "");
    const gpu::Binary binary =
        gpu::compile({source.text, gpu::kernel_headers(), source.kernel}, architecture);
    EXPECT_THAT(binary.kernel, HasSubstr("list_kernel"));
    EXPECT_THAT(binary.image, HasSubstr(pipeline::traits_variable));
}

void expect_compiles(const Pipeline& pipeline, const Format& format, int architecture = hopper) {
    for (const compose::Segment& segment : compose::split(pipeline.stages(), {format})) {
        expect_compiles(compose::make_list(pipeline.stages(), segment), architecture);
    }
}

Table ones(const Shape& shape) {
    return {std::vector(shape.size(), 1.0), shape};
}

Table turns(const Shape& shape) {
    return {std::vector(shape.size(), std::complex{0.0, 1.0}), shape};
}

class GeneratedKernels : public testing::Test {
protected:
    void SetUp() override {
        if (CUDART_VERSION < 12080) {
            GTEST_SKIP() << gpu::compiler_problem().value();
        }
    }
};

TEST_F(GeneratedKernels, LogMel) {
    const Pipeline powers = Pipeline{400, 160}.multiply(ones({400})).rfft().power();
    expect_compiles(powers.bands(ones({80, 201})).map(log(Expression::placeholder() + 1e-6)),
                    Format::rf32);
}

TEST_F(GeneratedKernels, MatchedBank) {
    expect_compiles(Pipeline{100}.fft().multiply(turns({7, 100})).ifft().power().peak(),
                    Format::ci16);
}

TEST_F(GeneratedKernels, ReshapesAndAReduction) {
    const Pipeline folded = Pipeline{100}.detrend().pad(128).fold(64).fft().crop(3, 40);
    expect_compiles(folded.bands(turns({5, 37})).reduce("mean", 8).power().reduce("max"),
                    parse_format("ci32_be"), oldest_card);
}

TEST_F(GeneratedKernels, RealTransformsOfOddAndEvenSizes) {
    expect_compiles(Pipeline{45}.rfft().irfft(45).pad(64).rfft().irfft().overlap_add(9).power(),
                    Format::rf64);
}

TEST_F(GeneratedKernels, EveryFunctionOfAMap) {
    const Expression z = Expression::placeholder();
    const Expression size = minimum(maximum(abs(z), 1), pow(real(z), 1.5));
    expect_compiles(Pipeline{64}.map(where(size <= angle(z) || size == 2, sqrt(z) / exp(-z),
                                           log10(sin(z) - cos(conj(z))) * (imag(z) < 0))),
                    Format::cf32);
}

TEST_F(GeneratedKernels, TheSpectrumsProducts) {
    List list{{120, 60}, {Format::ri16}};
    list.multiply(std::vector(120, 1.0)).then(Rfft{}).then(SkipNonFinite{}).then(Power{});
    expect_compiles(list.then(HalveEnds{120}).into(Reduce{Keep::times}).into(Histogram{}));
}

TEST_F(GeneratedKernels, AFilterOfRealSamples) {
    List list{{60, 50}, {Format::rf32, {}, 1, true}};
    list.then(Rfft{}).multiply(std::vector(31, 1.0)).then(Irfft{});
    expect_compiles(list.into(Store<float>{}));
}

TEST_F(GeneratedKernels, TheModem) {
    using namespace modem;
    const SymbolStage stage{{Alphabet{Constellation{Modulation::qpsk}}, 60, 60}};
    List list{MapCarriers{stage}, 60};
    list.then(Ifft{}).then(detail::stages::Fft{}).into(AddPrefix{stage}).into(Demap<true>{stage});
    expect_compiles(list.into(DemapValues{stage}), hopper, "modem/gpu/forms.cuh");
}

TEST_F(GeneratedKernels, TheModemAtASizeWithALargePrime) {
    using namespace modem;
    const SymbolStage stage{{Alphabet{Constellation{Modulation::qpsk}}, 53, 53}};
    List sending{MapCarriers{stage}, 53};
    sending.then(Ifft{}).into(AddPrefix{stage});
    expect_compiles(sending.with_chirps(), hopper, "modem/gpu/forms.cuh");
    List receiving{DropPrefix{stage}, 53};
    receiving.then(detail::stages::Fft{}).into(Demap<true>{stage}).into(DemapValues{stage});
    expect_compiles(receiving.with_chirps(), hopper, "modem/gpu/forms.cuh");
}

TEST_F(GeneratedKernels, AFilterBankWithAMixerAndTheSinksOfASearch) {
    List list{{4 * 64, 32}, {Format::ci16, {}, 1, true}};
    list.multiply(std::vector(4 * 64, 1.0)).fold(64).then(Mix{}).then(detail::stages::Fft{});
    expect_compiles(list.into(PickChannels{}), hopper, "dsp/stages.hpp");
    List powers{{3 * 60, 7}, {parse_format("ru16_be")}};
    powers.multiply(std::vector(3 * 60, 1.0)).fold(60).then(Rfft{}).then(Power{});
    expect_compiles(powers.into(Cells{}).into(Cells{.cell_shift = 0}), oldest_card,
                    "dsp/stages.hpp");
}

TEST_F(GeneratedKernels, TwoInputsInStep) {
    expect_compiles(
        compose::make_cross_list(Pipeline{64}.detrend().rfft().stages(), {Format::rf32}));
}

TEST_F(GeneratedKernels, TheChannelsOfASizeWithALargePrime) {
    List list{{53, 26}, {Format::cu8}};
    list.use_tracks(1).then(detail::stages::Fft{}).then(SkipNonFinite{}).then(Power{});
    list.into(Reduce{.keep = Keep::traces, .has_tracks = true}).into(Histogram{.has_tracks = true});
    expect_compiles(list.with_chirps());
}

TEST_F(GeneratedKernels, LongFrames) {
    const TemporaryCache cache;
    List list{{20000, 100}, {Format::ri16}};
    list.use_tracks(1).then(Detrend{}).multiply(std::vector(20000, 1.0)).then(Pad{20000, 44100});
    list.then(Rfft{}).then(Mix{}).then(SkipNonFinite{}).then(Power{}).then(HalveEnds{44100});
    list.into(Reduce{Keep::times}).into(Histogram{});
    const gpu::Program fused = long_program(pipeline::LongSource::of(list).value()).program;
    EXPECT_THAT(gpu::compile(fused, oldest_card).kernel, HasSubstr("long_kernel"));
    const gpu::Program plain = gpu::long_transform_program(262144).value().program;
    EXPECT_THAT(gpu::compile(plain, hopper).kernel, HasSubstr("long_kernel"));
}

TEST_F(GeneratedKernels, AListThatCannotBeOneKernelSaysWhy) {
    const auto problem = [](const Pipeline& pipeline) {
        const compose::Segment segment = compose::split(pipeline.stages(), {Format::cf32}).front();
        return pipeline::KernelSource{compose::make_list(pipeline.stages(), segment)}.problem;
    };
    EXPECT_THAT(problem(Pipeline{1009}.fft()), HasSubstr("1009 points has a prime factor over 7"));
    EXPECT_THAT(problem(Pipeline{32768}.fft()), HasSubstr("too long for one block"));
    EXPECT_THAT(problem(Pipeline{100000}.fold(100).fft()), HasSubstr("100000 values does not fit"));
}

}  // namespace
}  // namespace twiddle::test::generated_kernel_test
