// The modem's jobs as stages of the row kernel: a team of threads for each symbol of each channel.
#include "core/gpu/dispatch.hpp"
#include "modem/gpu/row.cuh"

namespace twiddle::modem {
namespace {

/// Job::soft stands for Job::points too.
template <int Size, Job Kind>
class SymbolStages : public detail::PlainStages<detail::RowLayout<Size>> {
public:
    using Arguments = Launch;
    using Layout = detail::RowLayout<Size>;
    using Points = Value[Layout::points];
    static constexpr int min_blocks = detail::blocks_at_full_registers<Layout>;

    __device__ explicit SymbolStages(const Launch& launch) : launch_(launch) {}

    __device__ void load(std::size_t row, Points& data) const {
        if constexpr (Kind == Job::modulate || Kind == Job::loopback) {
            team(row).map(data);
        } else {
            team(row).strip(data);
        }
    }

    __device__ void transform(typename Layout::Fft& fft, Points& data) const {
        fft.forward(data, Layout::scratch());
        if constexpr (Kind == Job::loopback) {
            conjugate_all(data);
            fft.rederive_twiddles();
            fft.forward(data, Layout::scratch());
        }
    }

    __device__ void store(std::size_t row, const Points& data, bool valid) const {
        if constexpr (Kind == Job::modulate) {
            if (valid) {
                team(row).emit(data);
            }
        } else if constexpr (Kind == Job::soft) {
            team(row).store_values(data, valid);
        } else {
            team(row).template demap<Kind == Job::hard>(data, valid);
        }
    }

private:
    [[nodiscard]] __device__ TeamRow<typename Layout::Fft> team(std::size_t row) const {
        return {launch_, row, Layout::thread(), Layout::scratch()};
    }

    const Launch& launch_;
};

}  // namespace

std::optional<FusedKernel<Launch>> find_symbol_kernel(Job job, std::size_t size) {
    return gpu::for_power_of_two<64, 4096>(size, [=](auto constant) {
        constexpr int length = decltype(constant)::value;
        switch (job) {
            case Job::modulate: return describe_kernel<SymbolStages<length, Job::modulate>>();
            case Job::hard: return describe_kernel<SymbolStages<length, Job::hard>>();
            case Job::loopback: return describe_kernel<SymbolStages<length, Job::loopback>>();
            default: return describe_kernel<SymbolStages<length, Job::soft>>();
        }
    });
}

}  // namespace twiddle::modem
