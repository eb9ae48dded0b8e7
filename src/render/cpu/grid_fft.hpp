#pragma once

#include <map>
#include <vector>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "fft/cpu/real_fft.hpp"
#include "render/splat.hpp"

namespace twiddle::render {

/// The 2-D FFT of a level's grids on the CPU, which leaves out what is known not to matter. Splats
/// of one size seldom cover a grid, so it reads only the cells that they touched. And a grid is
/// twice as fine as its bins need, so it transforms only the columns that will be used.
class GridFft {
public:
    explicit GridFft(detail::ThreadPool& pool) : pool_(pool) {}

    /// So many cells of zero, to spread onto.
    double* cells(std::size_t count);
    /// The bins in a row of the result, if at least so many are wanted.
    static int pitch_for(int columns, const Grids& grids);
    /// Writes the first `pitch` bins of each row of each grid, and leaves the cells zero again.
    void run(const Splats& splats, const Grids& grids, int pitch, std::complex<float>* bins);

private:
    /// The columns of one row of cells that may be other than zero.
    struct Extent {
        int first = std::numeric_limits<int>::max();
        int end = 0;
    };

    static std::vector<Extent> find_extents(const Splats& splats, const Grids& grids);
    void transform_rows(const std::vector<Extent>& extents, const Grids& grids, std::size_t pitch,
                        std::complex<float>* bins);
    void transform_columns(const Grids& grids, std::size_t pitch, std::complex<float>* bins);
    /// Gives each thread a work area of so many floats.
    void reserve_work(std::size_t floats);

    detail::ThreadPool& pool_;
    detail::Memory cells_;
    std::size_t cell_count_ = 0;
    bool is_clean_ = false;  // not from a call of `cells` until `run` has read them
    std::vector<detail::Memory> work_;
    std::size_t work_floats_ = 0;
    std::map<std::size_t, cpu::RealRowFft<float>> rows_;
    std::map<std::pair<std::size_t, std::size_t>, cpu::AxisFft<float>> columns_;
};

}  // namespace twiddle::render
