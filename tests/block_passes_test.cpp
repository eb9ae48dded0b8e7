// The GPU's block FFT, run on the host with one thread after another between the barriers.
#include <gtest/gtest.h>

#include <limits>
#include <numbers>

#include "fft/pass_plan.hpp"
#include "fft/split_plan.hpp"
#include "pipeline/team_plan.hpp"
#include "support/reference.hpp"
#include "twiddle/detail/mixed_passes.hpp"

namespace twiddle::test::block_passes_test {
namespace {

using Value = detail::Complex<float>;

template <class Passes>
struct Thread {
    Passes passes;
    int team;
    Value data[Passes::points];
};

template <int Pass, class Passes>
void run_passes(std::vector<Thread<Passes>>& threads) {
    for (auto& thread : threads) {
        thread.passes.template butterflies<Pass>(thread.data);
    }
    if constexpr (Pass + 1 < Passes::passes) {
        // A read of a slot that nothing wrote spoils the result.
        constexpr float poison = std::numeric_limits<float>::quiet_NaN();
        std::vector<Value> scratch(Passes::scratch_size, {poison, poison});
        for (auto& thread : threads) {
            thread.passes.template scatter<Pass>(thread.data, scratch.data() + thread.team);
        }
        for (auto& thread : threads) {
            if constexpr (requires { thread.passes.gather(thread.data, nullptr); }) {
                thread.passes.gather(thread.data, scratch.data() + thread.team);
            } else {
                thread.passes.template gather<Pass + 1>(thread.data, scratch.data());
            }
        }
        run_passes<Pass + 1>(threads);
    }
}

template <int Size, int Points, int Interleave = 1, bool Shifted = false>
double block_error() {
    using Passes = detail::BlockPasses<Size, Points, Interleave, Shifted>;
    std::vector<Thread<Passes>> threads;
    std::vector<std::vector<std::complex<double>>> expected;
    const auto index_of = [](const Thread<Passes>& thread, int point) {
        return static_cast<std::size_t>(thread.passes.thread()) +
               static_cast<std::size_t>(point) * Passes::threads;
    };
    for (int team = 0; team < Interleave; ++team) {
        const float shift = Shifted ? static_cast<float>(team) / Interleave : 0;
        auto input = random_values<std::complex<double>>(Size, static_cast<unsigned>(team));
        for (int rank = 0; rank < Passes::threads; ++rank) {
            auto& thread = threads.emplace_back(Thread<Passes>{Passes{rank, shift}, team, {}});
            for (int point = 0; point < Points; ++point) {
                const std::complex<float> value{input[index_of(thread, point)]};
                thread.data[point] = {value.real(), value.imag()};
            }
        }
        for (std::size_t index = 0; index < Size; ++index) {
            input[index] *=
                std::polar(1.0, -2 * std::numbers::pi * shift * static_cast<double>(index) / Size);
        }
        expected.push_back(plain_dft(input));
    }
    run_passes<0>(threads);
    Distance distance;
    for (const auto& thread : threads) {
        for (int point = 0; point < Points; ++point) {
            distance.add({thread.data[point].re, thread.data[point].im},
                         expected[static_cast<std::size_t>(thread.team)][index_of(thread, point)]);
        }
    }
    return distance.value();
}

template <int Size, int Threads, int... Radices>
double mixed_error() {
    using Passes = detail::MixedPasses<Size, Threads, Radices...>;
    const auto input = random_values<std::complex<double>>(Size, Size);
    std::vector<Thread<Passes>> threads;
    for (int rank = 0; rank < Threads; ++rank) {
        threads.push_back({Passes{rank}, 0, {}});
    }
    for (std::size_t index = 0; index < Size; ++index) {
        const std::complex<float> value{input[index]};
        threads[index % Threads].data[index / Threads] = {value.real(), value.imag()};
    }
    run_passes<0>(threads);
    const DirectSum sum{{Size}, -1};
    Distance distance;
    for (std::size_t bin = 0; bin < Size; ++bin) {
        const Value got = threads[bin % Threads].data[bin / Threads];
        distance.add({got.re, got.im}, sum.at(input, bin, Size));
    }
    return distance.value();
}

constexpr double limit = 4e-7;

TEST(BlockPasses, RowsOfTwoAndThreePasses) {
    EXPECT_LT((block_error<64, 8>()), limit);
    EXPECT_LT((block_error<128, 16>()), limit);
    EXPECT_LT((block_error<1024, 32>()), limit);
    EXPECT_LT((block_error<4096, 32>()), limit);
}

TEST(BlockPasses, InterleavedAndShiftedColumns) {
    EXPECT_LT((block_error<64, 8, 32>()), limit);
    EXPECT_LT((block_error<128, 16, 8, true>()), limit);
}

TEST(MixedPasses, WholeRounds) {
    EXPECT_LT((mixed_error<400, 20, 20, 20>()), limit);
    EXPECT_LT((mixed_error<1000, 50, 10, 10, 10>()), limit);
    EXPECT_LT((mixed_error<1536, 64, 24, 8, 8>()), limit);
    EXPECT_LT((mixed_error<675, 1, 25, 27>()), limit);
}

TEST(MixedPasses, ThreadsThatSitOutARound) {
    EXPECT_LT((mixed_error<1050, 35, 30, 7, 5>()), limit);
    EXPECT_LT((mixed_error<441, 16, 1, 21, 21, 1>()), limit);
    EXPECT_LT((mixed_error<6, 32, 1, 6, 1>()), limit);
}

TEST(MixedPasses, EverySizeWithSmallFactorsHasATeamThatDividesIt) {
    for (int size = 1; size <= detail::largest_block_fft; ++size) {
        if (detail::has_small_factors(size)) {
            const detail::stages::Content content{size, false};
            const auto plan = pipeline::plan_team({&content, 1}, {&size, 1});
            ASSERT_TRUE(plan) << size;
            EXPECT_EQ(size % plan->threads, 0) << size;
        }
    }
}

TEST(SplitPlans, LongSizesWithSmallFactorsAreSplitIntoPhasesThatFitABlock) {
    for (const int size :
         {16464, 16807, 20000, 32768, 44100, 48000, 59049, 78125, 100000, 1000000, 1 << 24}) {
        for (const int accumulators : {0, 5}) {
            const auto plan = detail::plan_split(size, accumulators != 0, accumulators);
            ASSERT_TRUE(plan) << size;
            EXPECT_EQ(plan->columns.size * plan->rows.size, size);
            for (const detail::PhasePlan& phase : {plan->columns, plan->rows}) {
                EXPECT_EQ(phase.size % phase.threads, 0) << size;
                EXPECT_LE(phase.threads * phase.lines, 512) << size;
            }
        }
    }
}

}  // namespace
}  // namespace twiddle::test::block_passes_test
