#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/thread_pool.hpp"

namespace twiddle::render {

/// A stable sort of `count` items by `bucket_of(index)`, in which each thread counts and then
/// places a part of them. `move(index, place)` puts an item in its place.
template <class BucketOf, class Move>
void counting_sort(detail::ThreadPool& pool, std::size_t count, std::size_t buckets,
                   const BucketOf& bucket_of, const Move& move) {
    const std::size_t parts = std::clamp<std::size_t>(count / buckets, 1, pool.size());
    std::vector<std::uint32_t> offsets(parts * buckets);
    const auto for_each_item = [&](const auto& visit) {
        pool.for_each(parts, [&](std::size_t part, unsigned) {
            const std::size_t end = count * (part + 1) / parts;
            for (std::size_t index = count * part / parts; index < end; ++index) {
                visit(index, offsets[part * buckets + bucket_of(index)]);
            }
        });
    };
    for_each_item([](std::size_t /*index*/, std::uint32_t& total) { ++total; });
    std::uint32_t before = 0;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        for (std::size_t part = 0; part < parts; ++part) {
            before += std::exchange(offsets[part * buckets + bucket], before);
        }
    }
    for_each_item([&](std::size_t index, std::uint32_t& offset) { move(index, offset++); });
}

}  // namespace twiddle::render
