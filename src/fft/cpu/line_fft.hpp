#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "fft/cpu/real_rows.hpp"
#include "fft/strided.hpp"

namespace twiddle::cpu {

/// Transforms along one axis of a strided array, a tile of neighbouring lines at a time. Lines that
/// lie side by side fill the vectors' lanes as they are. Others are copied to rows in the cache.
template <class Real>
class LineFft {
public:
    using Value = std::complex<Real>;

    /// The input and the output are the same or apart.
    struct Pass {
        Direction direction;
        const std::byte* in;
        std::byte* out;
        detail::BatchLayout layout;
        Real scale;
    };

    LineFft(std::size_t length, bool is_real, ThreadPool& pool);

    void run(const Pass& pass);

private:
    [[nodiscard]] bool fills_lanes(const detail::BatchLayout& layout) const;
    /// `within` shares the work of each line, if it is given.
    void transform_tile(const Pass& pass, std::size_t first, std::size_t count, Real* work,
                        ThreadPool* within) const;
    template <class In, class Out, class Transform>
    void through_rows(const Pass& pass, std::size_t first, std::size_t count, Real* work,
                      const Transform& transform) const;

    std::size_t length_;
    ThreadPool& pool_;
    const Kernels<Real>& kernels_ = kernels<Real>(Width::wide);
    std::unique_ptr<ComplexFft<Real>> complex_;
    std::unique_ptr<RealRowsFft<Real>> real_;
    std::optional<Columns<Real>> columns_;
    std::size_t tile_lines_;
    std::size_t tile_size_;  // the numbers in the rows of one side of a tile
    std::vector<detail::Memory> work_areas_;
};

}  // namespace twiddle::cpu
