#include "fft/cpu/columns.hpp"

#include <array>
#include <bit>

#include "core/sizes.hpp"
#include "math/roots.hpp"

namespace twiddle::cpu {
namespace {

constexpr std::array<std::size_t, 5> odd_radices{13, 11, 7, 5, 3};

/// Radices whose product is the smooth part of a length, in the order of the passes. Eights fit
/// the registers best. Only the first pass, which has no twiddles, may be a 2, a 6, a 10 or a 16.
std::vector<std::size_t> choose_radices(std::size_t length) {
    std::vector<std::size_t> radices;
    int bits = std::countr_zero(length);
    length >>= bits;
    if (bits == 1) {
        // A lone 2 joins a 5 or a 3, with which it needs no twiddles, and so saves a pass.
        const std::size_t odd = length % 5 == 0 ? 5 : length % 3 == 0 ? 3 : 1;
        radices.push_back(2 * odd);
        length /= odd;
        bits = 0;
    } else if (bits % 3 == 1) {
        radices.push_back(16);
        bits -= 4;
    }
    radices.insert(radices.end(), static_cast<std::size_t>(bits / 3), 8);
    if (bits % 3 == 2) {
        radices.push_back(4);
    }
    for (const std::size_t radix : odd_radices) {
        for (; length % radix == 0; length /= radix) {
            radices.push_back(radix);
        }
    }
    return radices;
}

}  // namespace

bool is_smooth(std::size_t length) {
    for (const std::size_t radix : choose_radices(length)) {
        length /= radix;
    }
    return length == 1;
}

template <class Real>
Columns<Real>::Columns(std::size_t length, const Kernels<Real>& kernels)
    : length_(length), kernels_(kernels), places_{0} {
    const std::vector<std::size_t> radices = choose_radices(length);
    if (!radices.empty()) {
        first_radix_ = radices.front();
    }
    std::size_t span = first_radix_;
    for (std::size_t index = 1; index < radices.size(); ++index) {
        const std::size_t radix = radices[index];
        const detail::Roots roots{span * radix};
        Pass& pass = passes_.emplace_back(Pass{radix, span, {}});
        pass.twiddles.reserve(span * (radix - 1));
        for (std::size_t bin = 0; bin < span; ++bin) {
            for (std::size_t leg = 1; leg < radix; ++leg) {
                pass.twiddles.push_back(roots.as<Real>(bin * leg));
            }
        }
        // This pass's digit is the fastest in the source and the slowest in the work area.
        std::vector<std::uint32_t> places;
        places.reserve(places_.size() * radix);
        for (const std::uint32_t place : places_) {
            for (std::size_t leg = 0; leg < radix; ++leg) {
                places.push_back(static_cast<std::uint32_t>(place + leg * span));
            }
        }
        places_ = std::move(places);
        span *= radix;
    }
}

template <class Real>
std::size_t Columns<Real>::block_length(std::size_t count) const {
    return count < passes_.size() ? passes_[count].span : length_;
}

template <class Real>
void Columns<Real>::combine_block(Real* block, std::size_t count) const {
    constexpr std::size_t first_level_cache = 32 * detail::kibibyte;
    const std::size_t vector_size = 2 * kernels_.lanes;
    const std::size_t length = block_length(count);
    std::size_t next = 0;
    if (count > 1 && length * vector_size * sizeof(Real) > first_level_cache) {
        next = count - 1;
        for (std::size_t start = 0; start < length; start += block_length(next)) {
            combine_block(block + start * vector_size, next);
        }
    }
    for (; next < count; ++next) {
        const Pass& pass = passes_[next];
        const std::size_t blocks = next + 1 == count ? 1 : length / block_length(next + 1);
        kernels_.combine[pass.radix]({pass.span, blocks, pass.twiddles.data()}, block, 0,
                                     pass.span);
    }
}

template <class Real>
void Columns<Real>::combine(Real* work, ThreadPool* pool) const {
    std::size_t count = passes_.size();
    if (pool == nullptr || pool->size() == 1) {
        combine_block(work, count);
        return;
    }
    // Each thread takes whole blocks, and then all share the few passes that join the blocks.
    constexpr std::size_t blocks_per_thread = 4;
    constexpr std::size_t shortest_block = 1024;
    while (count > 0 && block_length(count - 1) >= shortest_block &&
           length_ / block_length(count) < blocks_per_thread * pool->size()) {
        --count;
    }
    const std::size_t block_size = block_length(count) * 2 * kernels_.lanes;
    pool->for_each(length_ / block_length(count), [&](std::size_t block, unsigned /*worker*/) {
        combine_block(work + block * block_size, count);
    });
    for (; count < passes_.size(); ++count) {
        const Pass& pass = passes_[count];
        const Combine<Real> all{pass.span, length_ / block_length(count + 1), pass.twiddles.data()};
        detail::for_ranges(
            pool, pass.span,
            detail::divide_up(butterflies_per_task(pass.span * all.blocks), all.blocks),
            [&](std::size_t first, std::size_t last) {
                kernels_.combine[pass.radix](all, work, first, last);
            });
    }
}

template class Columns<float>;
template class Columns<double>;

}  // namespace twiddle::cpu
