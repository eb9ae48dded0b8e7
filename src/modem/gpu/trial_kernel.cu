// The link simulation as stages of the row kernel: a team of threads for each symbol. A thread
// keeps the labels that it sent, and draws a fading gain a second time rather than keep it.
#include "core/gpu/dispatch.hpp"
#include "modem/gpu/gaussian.cuh"
#include "modem/gpu/row.cuh"

namespace twiddle::modem {
namespace {

template <int Size>
using TrialLayout = detail::RowLayout<Size>;

template <int Size>
class TrialStages : public detail::PlainStages<TrialLayout<Size>> {
public:
    using Arguments = TrialLaunch;
    using Layout = TrialLayout<Size>;
    using Points = Value[Layout::points];
    static constexpr int min_blocks = detail::blocks_at_full_registers<Layout>;

    __device__ explicit TrialStages(const TrialLaunch& launch)
        : tables_(launch.tables), trials_(launch.trials), errors_(launch.errors) {
#pragma unroll
        for (int point = 0; point < points; ++point) {
            data_points_ |= (__ldg(tables_.slots + Layout::index(point)) >= 0 ? 1U : 0U) << point;
        }
    }

    __device__ void load(std::size_t row, Points& data) {
        symbol_ = static_cast<unsigned>(row);
#pragma unroll
        for (int draw = 0; draw < draws; ++draw) {
            labels_[draw] = trials_.labels(tables_.alphabet, symbol_, Layout::index(draw));
        }
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const unsigned entry =
                has_data(point) ? sent(point) : max_labels + Layout::index(point);
            data[point] = constant_value(tables_.points + entry);
        }
        with_gains(data, [](Value value, Value gain) { return value * detail::conjugate(gain); });
    }

    __device__ void transform(typename Layout::Fft& fft, Points& data) const {
        fft.forward(data, Layout::scratch());
        with_gaussians(Draw::noise, data, [&](Value value, Value noise) {
            return with_noise(value, noise, trials_.deviation);
        });
        fft.rederive_twiddles();
        fft.forward(data, Layout::scratch());
        with_gains(data, [&](Value value, Value gain) {
            return value * zero_forcing(gain, tables_.flat_weight);
        });
    }

    __device__ void store(std::size_t /*row*/, const Points& data, bool valid) const {
        unsigned errors = 0;
#pragma unroll
        for (int draw = 0; draw < draws; ++draw) {
            unsigned decided[group_labels];
            decide_eight(tables_.alphabet, 0, decided,
                         [&](int byte) { return data[draw + byte * draws]; });
            std::uint64_t wrong = 0;
#pragma unroll
            for (int byte = 0; byte < group_labels; ++byte) {
                const int point = draw + byte * draws;
                const unsigned bits = has_data(point) ? decided[byte] ^ sent(point) : 0;
                wrong |= std::uint64_t{bits} << (8 * byte);
            }
            errors += __popcll(wrong);
        }
        constexpr int lanes = std::min(Layout::team_threads, detail::warp_size);
#pragma unroll
        for (int distance = lanes / 2; distance > 0; distance /= 2) {
            errors += __shfl_xor_sync(~0U, errors, distance);
        }
        if (valid && errors != 0 && threadIdx.x % lanes == 0) {
            atomicAdd(errors_ + symbol_ / trials_.block_symbols, errors);
        }
    }

private:
    static constexpr int points = Layout::points;
    static constexpr int draws = points / group_labels;

    [[nodiscard]] __device__ bool has_data(int point) const {
        return (data_points_ >> point & 1) != 0;
    }
    [[nodiscard]] __device__ unsigned sent(int point) const {
        return static_cast<std::uint8_t>(labels_[point % draws] >> (8 * (point / draws)));
    }

    /// Each point becomes `change(point, its Gaussian number)`.
    template <class Change>
    __device__ __forceinline__ void with_gaussians(Draw kind, Points& data,
                                                   const Change& change) const {
        // Hidden from the optimiser, which would otherwise keep the gains, and run out of
        // registers.
        int thread = Layout::thread();
        asm volatile("" : "+r"(thread));
#pragma unroll
        for (int point = 0; point < points / 2; ++point) {
            const GaussianPair pair =
                draw_gaussians(trials_, kind, symbol_, thread + point * Layout::team_threads);
            data[point] = change(data[point], pair.first);
            data[points / 2 + point] = change(data[points / 2 + point], pair.second);
        }
    }

    template <class Change>
    __device__ __forceinline__ void with_gains(Points& data, const Change& change) const {
        if (trials_.is_rayleigh) {
            with_gaussians(Draw::fading, data, change);
            return;
        }
        const Value* const gains = detail::opaque(trials_.response + Layout::thread());
#pragma unroll
        for (int point = 0; point < points; ++point) {
            data[point] = change(data[point], constant_value(gains + point * Layout::team_threads));
        }
    }

    const Tables& tables_;
    const Trials& trials_;
    unsigned* errors_;
    unsigned data_points_ = 0;  // a bit for each point
    unsigned symbol_ = 0;
    std::uint64_t labels_[draws]{};
};

}  // namespace

std::optional<FusedKernel<TrialLaunch>> find_trial_kernel(std::size_t size) {
    return gpu::for_power_of_two<64, 4096>(size, [](auto constant) {
        return describe_kernel<TrialStages<decltype(constant)::value>>();
    });
}

}  // namespace twiddle::modem
