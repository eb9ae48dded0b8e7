#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <vector>

#include "fft/cpu/bundle_kernels.hpp"
#include "fft/cpu/columns.hpp"

namespace twiddle::cpu {

/// Transforms each row of a bundle in place. A row's result does not depend on its lane or on the
/// other rows.
template <class Real>
class BundleFft {
public:
    /// Whether the length is smooth, and even if the rows are real.
    static bool suits(std::size_t length, bool is_real);

    BundleFft(std::size_t length, bool is_real);

    [[nodiscard]] std::size_t work_size() const { return columns_.work_size(); }
    /// The numbers in a bundle that has room for the bins.
    [[nodiscard]] std::size_t bundle_size() const {
        return columns_.work_size() + (twiddles_.empty() ? 0 : 2 * kernels_.lanes);
    }

    void transform(Real* bundle, Gain<Real> before, Gain<Real> after, Real* work) const;
    /// A forward transform that leaves its bins in `work`.
    void transform_into(const Real* bundle, Real* work) const;
    /// These are for real rows, and treat the bins as RealRowFft does.
    void forward(Real* bundle, Real scale, Real* work) const;
    void inverse(Real* bundle, Real scale, Real* work) const;

private:
    const BundleKernels<Real>& kernels_ = bundle_kernels<Real>();
    Columns<Real> columns_;
    std::vector<std::complex<Real>> twiddles_;
};

/// Rows of `count` numbers, each `pitch` after the one before.
template <class Real>
struct NumberRows {
    Real* data;
    std::size_t count;
    std::size_t pitch;

    /// From row `first` on. The lanes past the last of all the `rows` repeat it.
    [[nodiscard]] LaneRows<Real> in_lanes(std::size_t first, std::size_t rows) const {
        LaneRows<Real> starts;
        for (std::size_t lane = 0; lane < starts.size(); ++lane) {
            starts[lane] = data + std::min(first + lane, rows - 1) * pitch;
        }
        return starts;
    }
};

/// Takes rows through `bundle`, a bundle at a time, and calls `change()` on each.
template <class Real, class Change>
void through_bundles(NumberRows<const Real> in, NumberRows<Real> out, std::size_t rows,
                     Real* bundle, const Change& change) {
    const BundleKernels<Real>& kernels = bundle_kernels<Real>();
    for (std::size_t first = 0; first < rows; first += kernels.lanes) {
        kernels.pack(in.in_lanes(first, rows), in.count, bundle);
        change();
        kernels.unpack(bundle, out.count, out.in_lanes(first, rows));
    }
}

}  // namespace twiddle::cpu
