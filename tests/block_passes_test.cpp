// The GPU's block FFT, run on the host with one thread after another between the barriers.
#include "twiddle/detail/block_passes.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <numbers>

#include "support/reference.hpp"

namespace twiddle::test {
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
            thread.passes.gather(thread.data, scratch.data() + thread.team);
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

}  // namespace
}  // namespace twiddle::test
