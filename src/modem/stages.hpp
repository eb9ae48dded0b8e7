// The modem's sources and sinks. A frame is one symbol of one channel: first come the channels of
// the first symbol, then those of the second, and so on.
#pragma once

#include "modem/symbol.hpp"

namespace twiddle::modem {

/// The arguments of every stage. A run has under 2^32 frames.
struct SymbolStage {
    Tables tables;
    Batch batch{};
    unsigned first_symbol = 0;  ///< that of frame 0
};

/// An entry of a table that no kernel writes.
TWIDDLE_INLINE Value constant_value(const Value* address) {
#ifdef __CUDA_ARCH__
    const float2 value = __ldg(reinterpret_cast<const float2*>(address));
    return {value.x, value.y};
#else
    return *address;
#endif
}

/// Where a frame's input and output are.
struct Symbol {
    TWIDDLE_INLINE Symbol(const SymbolStage& stage, std::uint64_t frame)
        : tables(stage.tables),
          batch(stage.batch),
          channel(static_cast<unsigned>(frame) % batch.channels),
          number(stage.first_symbol + static_cast<unsigned>(frame) / batch.channels) {}

    [[nodiscard]] TWIDDLE_INLINE Place place() const { return batch.place(tables, number); }
    [[nodiscard]] TWIDDLE_INLINE int fixed_points() const {
        return batch.fixed_points(tables, number);
    }
    [[nodiscard]] TWIDDLE_INLINE bool is_last() const { return number + 1 == batch.symbols; }

    [[nodiscard]] TWIDDLE_INLINE SymbolGroups in_groups() const {
        return {number, tables.carriers, tables.alphabet.bits, batch.in_pitch};
    }
    [[nodiscard]] TWIDDLE_INLINE SymbolGroups out_groups() const {
        return {number, tables.carriers, tables.alphabet.bits, batch.out_pitch};
    }

    /// The channel's row on each side.
    template <class T>
    [[nodiscard]] TWIDDLE_INLINE const T* input() const {
        return reinterpret_cast<const T*>(batch.in + channel * batch.in_pitch);
    }
    template <class T>
    [[nodiscard]] TWIDDLE_INLINE T* output() const {
        return reinterpret_cast<T*>(batch.out + channel * batch.out_pitch);
    }

    [[nodiscard]] TWIDDLE_INLINE const Value* weights() const {
        return tables.weights + std::size_t{channel} * tables.response_pitch;
    }
    [[nodiscard]] TWIDDLE_INLINE const float* strengths() const {
        return tables.strengths + std::size_t{channel} * tables.response_pitch;
    }

    const Tables& tables;
    const Batch& batch;
    unsigned channel;
    unsigned number;
};

/// The source that turns packed bits into points, and adds the pilots and the nulls.
struct MapCarriers : SymbolStage {
    [[nodiscard]] TWIDDLE_INLINE Value load(std::uint64_t frame, int bin) const {
        const Symbol symbol{*this, frame};
        const int carrier = tables.carrier_at[bin];
        if (carrier < 0) {
            return tables.points[symbol.fixed_points() + bin];
        }
        const SymbolGroups groups = symbol.in_groups();
        const int label = groups.lead() + carrier;
        const std::uint64_t labels =
            groups.load(symbol.input<std::uint8_t>(), label / group_labels);
        return tables.points[static_cast<std::uint8_t>(labels >> (8 * (label % group_labels)))];
    }
};

/// The source that reads each symbol's samples without their cyclic prefix.
struct DropPrefix : SymbolStage {
    [[nodiscard]] TWIDDLE_INLINE const Value* body(std::uint64_t frame) const {
        const Symbol symbol{*this, frame};
        return symbol.input<Value>() + symbol.place().body;
    }
    [[nodiscard]] TWIDDLE_INLINE Value load(std::uint64_t frame, int index) const {
        return body(frame)[index];
    }
};

/// The sink that writes each symbol's samples, and their cyclic prefix before them.
struct AddPrefix : SymbolStage {
    static constexpr bool takes_real_values = false;

    TWIDDLE_INLINE void store(std::uint64_t frame, int index, Value value) const {
        const Symbol symbol{*this, frame};
        const Place place = symbol.place();
        Value* const target = symbol.output<Value>() + place.body + index;
        *target = value;
        if (index >= tables.size - place.prefix) {
            *(target - tables.size) = value;
        }
    }
};

/// The sink that writes the packed bits of the nearest points. Without `Equalize` the channel's
/// response is taken as 1.
template <bool Equalize>
struct Demap : SymbolStage {
    static constexpr bool takes_real_values = false;
};

/// The sink that writes the equalised points or, for Job::soft, a likelihood ratio for each bit.
struct DemapValues : SymbolStage {
    static constexpr bool takes_real_values = false;

    /// Of one symbol.
    [[nodiscard]] TWIDDLE_INLINE int count() const {
        return tables.carriers * (batch.job == Job::soft ? tables.alphabet.bits : 1);
    }
    [[nodiscard]] TWIDDLE_INLINE std::size_t first_of(const Symbol& symbol) const {
        return symbol.number * static_cast<std::size_t>(count());
    }

    /// Writes one of them. `read(carrier)` gives the FFT's output.
    template <class Read>
    TWIDDLE_INLINE void write(const Symbol& symbol, int index, const Read& read) const {
        const auto levels = [&](int carrier) {
            return read(carrier) * constant_value(symbol.weights() + carrier);
        };
        const std::size_t place = first_of(symbol) + static_cast<std::size_t>(index);
        if (batch.job == Job::points) {
            symbol.output<Value>()[place] = levels(index) * tables.alphabet.unit;
            return;
        }
        const int bits = tables.alphabet.bits;  // 1, 2, 4, 6 or 8
        const int carrier = bits == 6 ? index / 6 : index >> (bits == 8 ? 3 : bits / 2);
        symbol.output<float>()[place] =
            soft_bit(tables.alphabet, levels(carrier), index - carrier * bits,
                     symbol.strengths()[carrier], batch.inverse_variance);
    }
};

}  // namespace twiddle::modem
