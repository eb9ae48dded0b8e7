// The forms of the modem's stages in a fused kernel.
#pragma once

#include "modem/gpu/team_symbol.cuh"
#include "twiddle/detail/stages/fused.cuh"

namespace twiddle::detail::stages {

template <class Team>
struct Fused<modem::MapCarriers, Team> : FusedForm<modem::MapCarriers, Team> {
    using FusedForm<modem::MapCarriers, Team>::FusedForm;

    static constexpr Demand demand{.scratch = modem::label_scratch(Team::length)};

    __device__ __forceinline__ void load(std::uint64_t frame, typename Team::Points& data) const {
        modem::team_symbol<Team>(this->stage, frame).map(data);
    }
};

template <class Team>
struct Fused<modem::DropPrefix, Team> : FusedForm<modem::DropPrefix, Team> {
    using FusedForm<modem::DropPrefix, Team>::FusedForm;

    __device__ __forceinline__ void load(std::uint64_t frame, typename Team::Points& data) const {
        const auto* const mine =
            opaque(reinterpret_cast<const float2*>(this->stage.body(frame)) + Team::thread());
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            const float2 sample =
                Team::holds(point) ? __ldcs(mine + point * Team::team_threads) : float2{};
            data[point] = {sample.x, sample.y};
        }
    }
};

template <class Team>
struct Fused<modem::AddPrefix, Team> : FusedForm<modem::AddPrefix, Team> {
    using FusedForm<modem::AddPrefix, Team>::FusedForm;

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        if (!frame.valid) {
            return;
        }
        const modem::Symbol symbol{this->stage, frame.index};
        const modem::Place place = symbol.place();
        float2* const mine = opaque(symbol.output<float2>() + place.body + Team::thread());
        const int first_repeated = Team::length - place.prefix - Team::thread();
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            if (!Team::holds(point)) {
                continue;
            }
            const float2 sample = make_float2(data[point].re, data[point].im);
            __stcs(mine + point * Team::team_threads, sample);
            if (point * Team::team_threads >= first_repeated) {
                __stcs(mine + point * Team::team_threads - Team::length, sample);
            }
        }
    }
};

template <bool Equalize, class Team>
struct Fused<modem::Demap<Equalize>, Team> : FusedForm<modem::Demap<Equalize>, Team> {
    using FusedForm<modem::Demap<Equalize>, Team>::FusedForm;

    static constexpr Demand demand{.scratch = modem::label_scratch(Team::length)};

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        modem::team_symbol<Team>(this->stage, frame.index)
            .template demap<Equalize>(data, frame.valid);
    }
};

/// The carriers change hands in the team's scratch memory, so that neighbours write side by side.
template <class Team>
struct Fused<modem::DemapValues, Team> : FusedForm<modem::DemapValues, Team> {
    using FusedForm<modem::DemapValues, Team>::FusedForm;

    static constexpr Demand demand{.scratch = Team::length};

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        const modem::DemapValues& demap = this->stage;
        Value* const carriers = Team::scratch();
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            const int carrier =
                Team::holds(point) ? __ldg(demap.tables.carrier_at + Team::index(point)) : -1;
            if (carrier >= 0) {
                carriers[carrier] = data[point];
            }
        }
        Team::synchronize();
        const modem::Symbol symbol{demap, frame.index};
        for (int index = Team::thread(); frame.valid && index < demap.count();
             index += Team::team_threads) {
            demap.write(symbol, index, [&](int carrier) { return carriers[carrier]; });
        }
    }
};

}  // namespace twiddle::detail::stages
