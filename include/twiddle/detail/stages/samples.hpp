// The source that cuts frames from a stream of stored samples.
#pragma once

#include <type_traits>

#include "twiddle/detail/sample_types.hpp"
#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Frame f starts at the position f * hop. A number is taken from its format's usual zero, moved
/// by `offset` and multiplied by `scale`. Positions outside the piece read as zero.
struct Samples {
    Format format;
    bool swap_iq = false;
    bool is_padded = false;  ///< whether a frame may reach outside the piece
    unsigned sample_bytes = 0;
    unsigned stride = 0;  ///< bytes to the next sample, past those of any other channels
    std::size_t hop = 0;
    double offset = 0;
    double scale = 1;
    Piece<const std::byte> piece{};  ///< aligned to a sample
    Divisor tracks_per_row{};        ///< of the piece

    [[nodiscard]] TWIDDLE_INLINE bool is_rescaled() const { return offset != 0 || scale != 1; }
    [[nodiscard]] TWIDDLE_INLINE bool is_corrected() const { return swap_iq || is_rescaled(); }
    /// Whether the samples lie side by side, in the machine's own byte order.
    [[nodiscard]] TWIDDLE_INLINE bool is_packed() const {
        return stride == sample_bytes && !format.big_endian;
    }
    [[nodiscard]] TWIDDLE_INLINE std::int64_t start_of(FrameId frame) const {
        return static_cast<std::int64_t>(frame.index * hop +
                                         tracks_per_row.quotient(frame.track) * piece.pitch);
    }
    [[nodiscard]] TWIDDLE_INLINE bool holds(std::int64_t position, int count) const {
        return !is_padded || (position >= piece.begin && position + count <= piece.end);
    }
    [[nodiscard]] TWIDDLE_INLINE const std::byte* address_of(std::int64_t position) const {
        return piece.data + (position - piece.begin) * stride;
    }

    template <class Real>
    [[nodiscard]] TWIDDLE_INLINE float shift_and_scale(Real number) const {
        return static_cast<float>((number + static_cast<Real>(offset)) * static_cast<Real>(scale));
    }

    template <class Real>
    [[nodiscard]] TWIDDLE_INLINE Value correct(Real first, Real second) const {
        const float one = shift_and_scale(first);
        const float other = format.is_complex ? shift_and_scale(second) : 0;
        return {swap_iq ? other : one, swap_iq ? one : other};
    }

    template <class Stored>
    [[nodiscard]] TWIDDLE_INLINE Value decode(const std::byte* address) const {
        const auto* const parts = reinterpret_cast<const Stored*>(address);
        const Stored first = parts[0];
        const Stored second = format.is_complex ? parts[1] : first;
        return correct(centred<float, Stored>(&first, format.big_endian),
                       centred<float, Stored>(&second, format.big_endian));
    }

    template <class Stored>
    [[nodiscard]] TWIDDLE_INLINE Value at(std::int64_t position) const {
        return holds(position, 1) ? decode<Stored>(address_of(position)) : Value{0, 0};
    }

    [[nodiscard]] TWIDDLE_INLINE Value load(FrameId frame, int index) const {
        return visit_component(format.component, [&](auto zero) {
            return at<decltype(zero)>(start_of(frame) + index);
        });
    }
};

/// In the list of a fused kernel, samples that are known to be real.
struct RealSamples : Samples {
    TWIDDLE_INLINE static constexpr Content after(Content before) { return {before.length, true}; }
};

/// Samples of a known format, with any stride and corrections but no padding.
template <class Stored, bool IsComplex, bool IsBigEndian>
struct TypedSamples : Samples {
    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {before.length, !IsComplex};
    }
};

/// Packed samples of one of the common formats, with no correction and no padding. A kernel that
/// knows this much can hold the next frame in registers, which nearly doubles a reducer's speed.
/// std::int8_t stands for both kinds of byte.
template <class Stored, bool IsComplex>
struct PlainSamples : Samples {
    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {before.length, !IsComplex};
    }
};

/// PlainSamples, but in either byte order and with I and Q either way round.
template <class Plain>
struct Reordered : Plain {};

/// Those with any zero point and scale as well.
template <class Plain>
struct Corrected : Plain {};

/// Calls `visit` with the PlainSamples that has a format's type, and returns whether there is one.
template <class Visit>
TWIDDLE_INLINE bool visit_common_format(const Format& format, const Visit& visit) {
    if (format.component == Component::i16) {
        format.is_complex ? visit(PlainSamples<std::int16_t, true>{})
                          : visit(PlainSamples<std::int16_t, false>{});
    } else if (format.component == Component::f32) {
        format.is_complex ? visit(PlainSamples<float, true>{})
                          : visit(PlainSamples<float, false>{});
    } else if (format.is_complex &&
               (format.component == Component::i8 || format.component == Component::u8)) {
        visit(PlainSamples<std::int8_t, true>{});
    } else {
        return false;
    }
    return true;
}

#ifdef __CUDACC__

/// Each digit of the selector names one of the eight bytes or, with 8 added, its sign. Unlike
/// __byte_perm, it takes a selector that is not a constant as it is.
__device__ __forceinline__ unsigned pick_bytes(unsigned low, unsigned high, unsigned selector) {
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
    return low;
}

/// The signed 16 bits in one half of a word. The direct conversion runs at an eighth of the rate of
/// arithmetic, and these two instructions in its place save a tenth of a kernel's time.
template <int Half, bool ByAdding>
__device__ __forceinline__ float widen(unsigned word, unsigned flips) {
    if constexpr (ByAdding) {
        // An integer added to the bits of 1.5 x 2^23 counts in ones.
        constexpr float origin = 0x1.8p23F;
        const int bits = __dp2a_lo(static_cast<int>(word), 1 << 8 * Half, __float_as_int(origin));
        return __int_as_float(bits) - origin;
    } else {
        // Written as a cast, it would become the direct conversion again.
        return static_cast<float>(
            static_cast<int>(pick_bytes(word, 0, (Half == 0 ? 0x9910 : 0xBB32) ^ flips)));
    }
}

/// A thread's share of a frame in a common format, as its loads fetch it. Two real samples that are
/// paired are one word, as a complex sample is.
template <class Plain, class Team>
class StoredPoints;

template <class Stored, bool IsComplex, class Team>
class StoredPoints<PlainSamples<Stored, IsComplex>, Team> {
public:
    static constexpr bool has_two = IsComplex || Team::width == 2;
    static constexpr int bytes = sizeof(Stored) * (has_two ? 2 : 1);
    static constexpr int count = Team::points / Team::width;
    template <int Bytes>
    using WordOf = std::conditional_t<Bytes == 8, uint2,
                                      std::conditional_t<Bytes == 4, unsigned, std::uint16_t>>;
    using Word = WordOf<bytes>;
    using Sample = WordOf<bytes / Team::width>;

    __device__ static const Sample* first_sample(const Samples& samples, FrameId frame) {
        const Sample* const first = reinterpret_cast<const Sample*>(samples.piece.data) +
                                    (samples.start_of(frame) - samples.piece.begin);
        // Without registers to spare, each thread must not keep its own part of this sum.
        return Team::Budget::holds_next_frame ? first : opaque(first);
    }

    __device__ __forceinline__ void read(const Samples& samples, FrameId frame) {
        const Sample* const mine = opaque(first_sample(samples, frame) + Team::first());
        if constexpr (Team::width == 2) {
            if (reinterpret_cast<std::uintptr_t>(mine) % bytes != 0) {
                read_each([=](int offset) -> Word {
                    if constexpr (bytes == 8) {
                        return {__ldg(mine + offset), __ldg(mine + offset + 1)};
                    } else {
                        return __ldg(mine + offset) | unsigned{__ldg(mine + offset + 1)} << 16;
                    }
                });
                return;
            }
        }
        read_each([=](int offset) { return __ldg(reinterpret_cast<const Word*>(mine + offset)); });
    }

    /// Reordering integers costs nothing, since their bytes are picked out of each word anyway.
    template <bool Reorders, bool ByAdding = false>
    __device__ __forceinline__ void decode(const Samples& samples,
                                           typename Team::Points& data) const {
        static_assert(!(Reorders && ByAdding));
        // Both kinds of disorder flip some bits of each byte's place in its word.
        constexpr unsigned size = sizeof(Stored);
        const unsigned flips = Reorders ? 0x1111 * ((samples.format.big_endian ? size - 1 : 0) |
                                                    (samples.swap_iq ? size : 0))
                                        : 0;
#pragma unroll
        for (int word = 0; word < count; ++word) {
            const Value value = decode<Reorders, ByAdding>(
                words_[word], flips, samples.format.component == Component::u8);
            if constexpr (Team::width == 2) {
                data[2 * word] = {value.re, 0};
                data[2 * word + 1] = {value.im, 0};
            } else {
                data[word] = value;
            }
        }
    }

    template <bool Reorders, bool ByAdding>
    __device__ static Value decode(Word word, unsigned flips, bool unsigned_bytes) {
        if constexpr (bytes == 8) {
            return {
                __uint_as_float(Reorders ? pick_bytes(word.x, word.y, 0x3210 ^ flips) : word.x),
                __uint_as_float(Reorders ? pick_bytes(word.x, word.y, 0x7654 ^ flips) : word.y)};
        } else if constexpr (std::is_same_v<Stored, float>) {
            return {__uint_as_float(Reorders ? pick_bytes(word, 0, 0x3210 ^ flips) : word), 0};
        } else if constexpr (std::is_same_v<Stored, std::int16_t>) {
            return {widen<0, ByAdding>(word, flips), has_two ? widen<1, ByAdding>(word, flips) : 0};
        } else {
            // A byte placed in the mantissa of 2^15 counts in ones, which spares a conversion.
            constexpr unsigned two_to_15 = 0x47000000;
            const unsigned pair = word ^ (unsigned_bytes ? 0 : 0x8080U);
            const float zero = unsigned_bytes ? 32768 + 127.5F : 32768 + 128;
            return {__uint_as_float(pick_bytes(pair, two_to_15, 0x7404 ^ (flips & 0x10))) - zero,
                    __uint_as_float(pick_bytes(pair, two_to_15, 0x7414 ^ (flips & 0x10))) - zero};
        }
    }

private:
    template <class Read>
    __device__ __forceinline__ void read_each(const Read& read_word) {
#pragma unroll
        for (int word = 0; word < count; ++word) {
            const int point = word * Team::width;
            words_[word] = Team::holds(point) ? read_word(Team::offset(point)) : Word{};
        }
    }

    Word words_[count];
};

template <class Team>
__device__ __forceinline__ void rescale_points(const Samples& samples,
                                               typename Team::Points& data) {
#pragma unroll
    for (int point = 0; point < Team::points; ++point) {
        const bool is_real = Team::content.is_real || !samples.format.is_complex;
        data[point] = {samples.shift_and_scale(data[point].re),
                       is_real ? 0 : samples.shift_and_scale(data[point].im)};
    }
}

/// A team starts so many bytes on their way into the L2 cache.
template <class Team>
__device__ __forceinline__ void prefetch(const void* first, int bytes) {
    constexpr int line = 128;
    for (int start = 0; start < bytes; start += line * Team::team_threads) {
        const int offset = min(start + line * Team::thread(), bytes - 1);
        asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(first) + offset));
    }
}

template <class Stored, bool IsComplex, class Team>
struct Fused<PlainSamples<Stored, IsComplex>, Team> : FusedForm<Samples, Team> {
    using FusedForm<Samples, Team>::FusedForm;
    using Words = StoredPoints<PlainSamples<Stored, IsComplex>, Team>;

    static constexpr Demand demand{.next_frame = (Words::bytes + 3) / 4 * Words::count,
                                   .is_finite = std::is_integral_v<Stored>};

    __device__ __forceinline__ void fetch(FrameId frame) {
        if constexpr (Team::Budget::holds_next_frame) {
            words_.read(this->stage, frame);
        } else {
            prefetch<Team>(Words::first_sample(this->stage, frame),
                           Team::length / Team::width * Words::bytes);
        }
    }

    template <bool Reorders = false>
    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) {
        // On an H100 it is 1 to 3% faster in the shortest kernels, and as much slower in the rest.
        constexpr bool by_adding = !Reorders && Team::Budget::demand.accumulators <= Team::points &&
                                   Team::Budget::demand.passes == 2;
        if constexpr (!Team::Budget::holds_next_frame) {
            words_.read(this->stage, frame);
        }
        words_.template decode<Reorders, by_adding>(this->stage, data);
    }

    // For a source that takes the samples one at a time.

    using Lone = StoredPoints<PlainSamples<Stored, IsComplex>,
                              typename Team::template With<Content{Team::length, !IsComplex}>>;
    using LoneWord = typename Lone::Word;

    __device__ static constexpr int stride_of(const Samples& /*samples*/) { return Lone::bytes; }
    /// The sample that lies so many after an address.
    __device__ __forceinline__ static LoneWord read_lone(const Samples& /*samples*/,
                                                         const std::byte* first, int offset) {
        return __ldg(reinterpret_cast<const LoneWord*>(first) + offset);
    }
    __device__ __forceinline__ static Value decode_lone(const Samples& samples, LoneWord word) {
        return Lone::template decode<false, true>(word, 0,
                                                  samples.format.component == Component::u8);
    }

private:
    Words words_;
};

template <class Plain, class Team>
struct Fused<Reordered<Plain>, Team> : Fused<Plain, Team> {
    using Fused<Plain, Team>::Fused;

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) {
        Fused<Plain, Team>::template load<true>(frame, data);
    }
};

template <class Plain, class Team>
struct Fused<Corrected<Plain>, Team> : Fused<Plain, Team> {
    using Fused<Plain, Team>::Fused;

    static constexpr Demand demand{.next_frame = Fused<Plain, Team>::demand.next_frame};

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) {
        Fused<Plain, Team>::template load<true>(frame, data);
        rescale_points<Team>(this->stage, data);
    }
};

/// Reads `count` samples of any format, `step` apart and none past `last`, into local memory.
/// Unrolled into a kernel, the loops for every type would make it several times as long, and would
/// take its registers.
inline __device__ __noinline__ void read_points(const Samples& arguments, std::int64_t first,
                                                std::int64_t last, int step, int count,
                                                Value* points) {
    const Samples samples = arguments;
    visit_component(samples.format.component, [&](auto zero) {
#pragma unroll 4
        for (int point = 0; point < count; ++point) {
            points[point] = samples.at<decltype(zero)>(minimum(first + point * step, last));
        }
    });
}

/// Any samples. A frame of a common format that lies whole in the piece takes a branch of its own.
template <class Team>
struct Fused<Samples, Team> : FusedForm<Samples, Team> {
    using FusedForm<Samples, Team>::FusedForm;
    using Points = typename Team::Points;

    __device__ __forceinline__ void fetch(FrameId frame) const {
        constexpr unsigned widest_sample = 16;
        const Samples& samples = this->stage;
        const std::int64_t start = samples.start_of(frame);
        if (samples.stride <= widest_sample && is_inside(start)) {
            prefetch<Team>(samples.address_of(start),
                           (Team::length - 1) * samples.stride + samples.sample_bytes);
        }
    }

    __device__ __forceinline__ void load(FrameId frame, Points& data) const {
        const Samples& samples = this->stage;
        const auto read = [&](auto plain) {
            if constexpr (!Team::content.is_real || decltype(plain)::after({}).is_real) {
                StoredPoints<decltype(plain), Team> words;
                words.read(samples, frame);
                words.template decode<true>(samples, data);
            }
        };
        if (samples.stride != samples.sample_bytes || !is_inside(samples.start_of(frame)) ||
            !visit_common_format(samples.format, read)) {
            load_each(samples.start_of(frame), data);
        } else if (samples.is_rescaled()) {
            rescale_points<Team>(samples, data);
        }
    }

private:
    [[nodiscard]] __device__ bool is_inside(std::int64_t start) const {
        return this->stage.holds(start, Team::length);
    }

    __device__ __forceinline__ void load_each(std::int64_t start, Points& data) const {
        // Were it a bare array, the compiler would give it and the FFT's own arrays one place, and
        // the whole transform would run in local memory at an eighth of its speed.
        constexpr int each = Team::points / Team::width;
        struct {
            Value points[Team::points];
        } loaded;
#pragma unroll
        for (int side = 0; side < Team::width; ++side) {
            read_points(this->stage, start + Team::first() + side, start + Team::length - 1,
                        Team::round, each, loaded.points + side * each);
        }
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            const Value value = loaded.points[point % Team::width * each + point / Team::width];
            data[point] = {value.re, Team::content.is_real ? 0 : value.im};
        }
    }
};

template <class Stored, bool IsComplex, bool IsBigEndian, class Team>
struct Fused<TypedSamples<Stored, IsComplex, IsBigEndian>, Team> : Fused<Samples, Team> {
    using Fused<Samples, Team>::Fused;

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) const {
        const Samples& samples = this->stage;
        const std::byte* const first = samples.address_of(samples.start_of(frame));
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            data[point] =
                decode_lone(samples, read_lone(samples, first, Team::index_within(point)));
        }
    }

    struct LoneWord {
        Stored parts[IsComplex ? 2 : 1];
    };

    __device__ static unsigned stride_of(const Samples& samples) { return samples.stride; }
    __device__ __forceinline__ static LoneWord read_lone(const Samples& samples,
                                                         const std::byte* first, int offset) {
        return *reinterpret_cast<const LoneWord*>(first + std::size_t{samples.stride} * offset);
    }
    __device__ __forceinline__ static Value decode_lone(Samples samples, LoneWord word) {
        samples.format = {samples.format.component, IsComplex, IsBigEndian};
        samples.swap_iq = IsComplex && samples.swap_iq;
        return samples.decode<Stored>(reinterpret_cast<const std::byte*>(word.parts));
    }
};

template <class Team>
struct Fused<RealSamples, Team> : Fused<Samples, Team> {
    using Fused<Samples, Team>::Fused;
};

#endif

}  // namespace twiddle::detail::stages
