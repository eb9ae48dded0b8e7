// The tables of a list's steps, on a card.
#pragma once

#include <span>
#include <vector>

#include "core/sizes.hpp"
#include "pipeline/list.hpp"
#include "pipeline/packed_bands.hpp"

namespace twiddle::pipeline {

/// Each call gives the stage that reads the card's copy, which lives as long as this does.
class CardTables {
public:
    explicit CardTables(detail::Backend& backend) : backend_(backend) {}

    template <class T>
    stages::Multiply<T> upload(stages::Multiply<T> stage) {
        stage.table = keep<T>({stage.table, stage.rows.value() * std::size_t(stage.pitch)});
        return stage;
    }

    /// In the order in which a team reads it; see `Multiply::fused_place`.
    template <class T>
    stages::Multiply<T> upload_for_team(stages::Multiply<T> stage, std::size_t threads,
                                        std::size_t width) {
        const auto length = static_cast<std::size_t>(stage.pitch);
        const std::size_t pitch = detail::round_up(detail::round_up(length, threads * width),
                                                   threads * stages::Multiply<T>::entries_per_load);
        std::vector<T> table(stage.rows.value() * pitch);
        for (std::size_t index = 0; index < stage.rows.value() * length; ++index) {
            table[index / length * pitch + stage.fused_place(index % length, threads, width)] =
                stage.table[index];
        }
        stage.table = keep<T>(table);
        stage.pitch = static_cast<int>(pitch);
        return stage;
    }

    /// For frames of this `length`, whose bands are taken so many at a time.
    template <class T>
    stages::Bands<T> upload(const stages::Bands<T>& stage, int length, std::size_t group) {
        const auto columns = static_cast<std::size_t>(length);
        const PackedBands<T> packed{{stage.weights, static_cast<std::size_t>(stage.size) * columns},
                                    columns,
                                    group,
                                    stages::Bands<T>::chunk};
        return {stage.size, static_cast<int>(group), keep<stages::BandSpan>(packed.spans),
                keep<T>(packed.weights)};
    }

    stages::Formula upload(stages::Formula stage) {
        stage.code = keep<stages::Instruction>({stage.code, static_cast<std::size_t>(stage.count)});
        return stage;
    }

private:
    template <class T>
    const T* keep(std::span<const T> table) {
        return detail::as<T>(memory_.emplace_back(backend_.upload(std::as_bytes(table))));
    }

    detail::Backend& backend_;
    std::vector<detail::Memory> memory_;
};

}  // namespace twiddle::pipeline
