// Threads stand in for processes here. tests/cli/test_mpi.py has real ones.
#include "twiddle/share.hpp"

#include <barrier>
#include <future>

#include "support/devices.hpp"
#include "support/particles.hpp"
#include "twiddle/link.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::test::share_test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

TWIDDLE_ON_EACH_DEVICE(Shares);

/// What `job(share)` gives for each of so many shares.
template <class Job>
auto in_shares(std::size_t count, const Job& job) {
    std::barrier meeting{static_cast<std::ptrdiff_t>(count)};
    std::vector<std::vector<double>> posted(count);
    std::vector<std::future<decltype(job(Share{}))>> running;
    for (std::size_t index = 0; index < count; ++index) {
        const auto gather = [&, index](const std::vector<double>& numbers) {
            posted[index] = numbers;
            meeting.arrive_and_wait();
            std::vector<double> all;
            for (const std::vector<double>& each : posted) {
                all.insert(all.end(), each.begin(), each.end());
            }
            meeting.arrive_and_wait();
            return all;
        };
        running.push_back(std::async(std::launch::async, job, Share{index, count, gather}));
    }
    std::vector<decltype(job(Share{}))> results;
    for (auto& each : running) {
        results.push_back(each.get());
    }
    return results;
}

Particles part_of(const Particles& all, const Share& share) {
    const auto part = [own = share.of(all.size())](const auto& numbers) {
        return std::vector(numbers.data() + own.first, numbers.data() + own.end());
    };
    return {part(all.positions), part(all.masses), part(all.radii)};
}

TEST(Share, RunsCoverEverythingOnce) {
    const auto ends = [](std::uint64_t total) {
        return in_shares(3, [&](const Share& share) {
            return std::pair{share.of(total).first, share.of(total).end()};
        });
    };
    using testing::Pair;
    EXPECT_THAT(ends(11), ElementsAre(Pair(0, 4), Pair(4, 8), Pair(8, 11)));
    EXPECT_THAT(ends(1), ElementsAre(Pair(0, 1), Pair(1, 1), Pair(1, 1)));
    EXPECT_THAT(error_from<ArgumentError>([] { Share{1, 1}.validate(); }), HasSubstr("no share 1"));
    EXPECT_THAT(error_from<ArgumentError>([] { Share{0, 2}.validate(); }), HasSubstr("gather"));
}

TEST(Share, TracesMergeByTheirFrames) {
    Traces none{.frequency = {0}, .max = {0}, .mean = {0}, .min = {0}};
    merge(none, {.frequency = {0}, .max = {4}, .mean = {3}, .min = {2}, .frames = 3});
    merge(none, {.frequency = {0}, .max = {7}, .mean = {7}, .min = {7}, .frames = 1});
    merge(none, {.frequency = {0}, .max = {0}, .mean = {0}, .min = {0}, .unused_samples = 5});
    EXPECT_THAT((std::array{none.max[0], none.mean[0], none.min[0]}), ElementsAre(7, 4, 2));
    EXPECT_EQ(none.frames, 4);
    EXPECT_EQ(none.unused_samples, 5);
    EXPECT_THROW(merge(none, {.frequency = {1}, .max = {0}, .mean = {0}, .min = {0}}),
                 ArgumentError);
}

TEST_P(Shares, SpectraOfParticlesAddUpToTheSum) {
    const Camera camera{.width = 1.5, .columns = 24, .rows = 16};
    for (const std::size_t count : {2U, 50U}) {  // With 2, a share is empty.
        const Particles all = scattered(count, 0.01, 0.5);
        auto parts = in_shares(3, [&](const Share& share) {
            Renderer renderer{device, part_of(all, share), {.share = share}};
            return std::pair{renderer.spectrum(camera), renderer.image(camera)};
        });
        auto& [spectrum, image] = parts[0];
        for (const std::size_t index : {1U, 2U}) {
            merge(spectrum, parts[index].first);
            merge(image, parts[index].second);
        }
        EXPECT_LT(spectrum_error(spectrum, summed_spectrum(all, Kernel::cubic, camera)), 1e-4);
        EXPECT_LT(image_error(image.pixels, Renderer{device, all}.image(camera).pixels), 2e-6);
    }
}

TEST_P(Shares, ALinkStopsWhereOneProcessWould) {
    const StopRule stop{.errors = 1500};
    const BerPoint one = LinkSimulator{device, {}}.run(6, stop);
    const auto run = [&](const Share& share) {
        return LinkSimulator{device, {.batch_symbols = 1, .share = share}}.run(6, stop);
    };
    for (const BerPoint& point : in_shares(3, run)) {
        EXPECT_EQ(point.bits, one.bits);
        EXPECT_EQ(point.errors, one.errors);
    }
}

TEST(Share, NeighborsMayLieInOtherShares) {
    const std::vector<Vector3> row{{0, 0, 0}, {1, 0, 0}, {3, 0, 0}, {7, 0, 0}};
    EXPECT_THAT(neighbor_radii(std::span{row}.last(2), {.neighbors = 2, .among = row}),
                Pointwise(DoubleNear(1e-12), {3, 6}));
}

}  // namespace
}  // namespace twiddle::test::share_test
