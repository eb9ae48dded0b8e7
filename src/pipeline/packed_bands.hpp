// A matrix of bands without the zeros at the ends of its rows, as `stages::Bands` reads it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "twiddle/detail/stages/bands.hpp"

namespace twiddle::pipeline {

template <class T>
struct PackedBands {
    using Span = detail::stages::BandSpan;

    /// With a `chunk` of 1, as the CPU takes them, the bands of a group all weigh the same values.
    PackedBands(std::span<const T> matrix, std::size_t length, std::size_t group,
                std::size_t chunk) {
        for (std::size_t first = 0; first < matrix.size(); first += length) {
            spans.push_back(span_of(matrix.subspan(first, length)));
        }
        for (std::size_t first = 0; first < spans.size(); first += group) {
            const std::span members =
                std::span{spans}.subspan(first, std::min(group, spans.size() - first));
            equalize(members, static_cast<int>(length), static_cast<int>(chunk));
            const std::size_t base = weights.size();
            const auto count = static_cast<std::size_t>(members.front().count);
            weights.resize(base + count * group);
            for (std::size_t lane = 0; lane < members.size(); ++lane) {
                members[lane].first_weight = static_cast<int>(base + lane * chunk);
                const auto start = static_cast<std::size_t>(members[lane].start);
                for (std::size_t place = 0; place < std::min(count, length - start); ++place) {
                    weights[base + (place / chunk * group + lane) * chunk + place % chunk] =
                        matrix[(first + lane) * length + start + place];
                }
            }
        }
    }

    std::vector<Span> spans;
    std::vector<T> weights;

private:
    static bool is_used(float weight) { return weight != 0; }
    static bool is_used(detail::stages::Value weight) { return weight.re != 0 || weight.im != 0; }

    static Span span_of(std::span<const T> row) {
        const auto used = [](T weight) { return is_used(weight); };
        const auto start = std::find_if(row.begin(), row.end(), used);
        const auto end = std::find_if(row.rbegin(), std::make_reverse_iterator(start), used).base();
        return {static_cast<int>(start - row.begin()), static_cast<int>(end - start), 0};
    }

    static void equalize(std::span<Span> members, int length, int chunk) {
        const bool share_start = chunk == 1;
        int start = length;
        int end = 0;
        int count = 1;
        for (const Span& span : members) {
            start = std::min(start, span.start);
            end = std::max(end, span.count != 0 ? span.start + span.count : 0);
            count = std::max(count, share_start ? end - start : span.count);
        }
        count = detail::parts_of(count, chunk) * chunk;
        const int last_start = detail::parts_of(length, chunk) * chunk - count;
        for (Span& span : members) {
            span = {std::min(share_start ? start : span.start, last_start), count, 0};
        }
    }
};

}  // namespace twiddle::pipeline
