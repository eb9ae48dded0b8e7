// The staged executor's frames in device memory, as its kernels see them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "pipeline/list.hpp"

namespace twiddle::pipeline {

/// Steps that change each value by itself. They cost no pass of their own, since the kernel before
/// them or after them applies them.
class Maps {
public:
    enum class Kind : std::uint8_t {
        real_table,
        complex_table,
        power,
        halve_ends,
        conjugate,
        real
    };

    [[nodiscard]] bool is_empty() const { return count_ == 0; }
    [[nodiscard]] bool is_full() const { return count_ == capacity; }
    void add(Kind kind, int size = 0) { maps_[count_++] = {kind, size, {}}; }
    /// The table is in device memory.
    template <class T>
    void add(const stages::Multiply<T>& stage, bool takes_real) {
        maps_[count_++] = {
            std::is_same_v<T, float> ? Kind::real_table : Kind::complex_table,
            takes_real ? 1 : 0,
            {reinterpret_cast<const float*>(stage.table),
             stage.pitch * static_cast<int>(sizeof(T) / sizeof(float)), stage.rows, stage.repeats}};
    }

    [[nodiscard]] __device__ Value apply(Value value, int index, unsigned track) const {
#pragma unroll
        for (int place = 0; place < capacity; ++place) {
            if (place < count_) {
                value = maps_[place].apply(value, index, track);
            }
        }
        return value;
    }

private:
    static constexpr int capacity = 3;

    struct Map {
        Kind kind;
        int argument;  // the size for HalveEnds, or whether a table's input is real
        stages::Multiply<float> numbers;

        [[nodiscard]] __device__ Value apply(Value value, int index, unsigned track) const {
            switch (kind) {
                case Kind::real_table:
                    return stages::Multiply<float>::product(value, numbers.row_of(track)[index],
                                                            argument != 0);
                case Kind::complex_table:
                    return stages::Multiply<Value>::product(
                        value, reinterpret_cast<const Value*>(numbers.row_of(track))[index],
                        argument != 0);
                case Kind::power: return stages::Power::apply(value, index);
                case Kind::halve_ends: return stages::HalveEnds{argument}.apply(value, index);
                case Kind::conjugate: return detail::conjugate(value);
                case Kind::real: break;
            }
            return {value.re, 0};
        }
    };

    Map maps_[capacity]{};
    int count_ = 0;
};

/// A row of complex values for each frame, whatever the content. It has under 2^32 values.
struct Tile {
    Value* values;
    std::uint8_t* dropped;  ///< a flag for each row, or null if no step has dropped any
    stages::Tracks tracks;
    std::uint64_t first_row;
    unsigned rows;
    int pitch;
    int length;  ///< the values in use in a row
    Maps maps;   ///< to apply to each value that is read or written

    [[nodiscard]] __device__ stages::FrameId frame(unsigned row) const {
        return tracks.frame_of(first_row + row);
    }
    [[nodiscard]] __device__ Value& at(unsigned row, int index) const {
        return values[row * pitch + index];
    }
    [[nodiscard]] __device__ Value read(unsigned row, int index) const {
        return maps.apply(at(row, index), index, frame(row).track);
    }
    __device__ void write(unsigned row, int index, Value value) const {
        at(row, index) = maps.apply(value, index, frame(row).track);
    }
    [[nodiscard]] __device__ bool has(unsigned row) const {
        return dropped == nullptr || dropped[row] == 0;
    }
};

}  // namespace twiddle::pipeline
