// A list's stages as the parameters of a fused kernel.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "pipeline/gpu/tables.hpp"

namespace twiddle::pipeline {

/// It points into itself, and at the list's source and sinks, which must outlive it.
class Parameters {
public:
    /// How the threads that run a step hold a frame.
    struct ThreadLayout {
        int threads;
        bool is_paired = false;
    };

    /// The kernel has so many `stages`, and `used` has a bit for each that the list has. The
    /// function is given the place of a step among them.
    Parameters(const List& list, detail::Backend& backend, std::size_t stages, std::uint64_t used,
               const std::function<ThreadLayout(std::size_t place)>& layout_at)
        : steps_(list.steps()), tables_(backend), pointers_{&launch, list.source().stage.get()} {
        auto step = steps_.begin();
        auto sink = list.sinks().begin();
        for (std::size_t place = 1; place < stages; ++place) {
            if ((used >> place & 1) == 0) {
                pointers_.push_back(switched_off_.data());
            } else if (step != steps_.end()) {
                pointers_.push_back(prepare(*step++, layout_at(place)));
            } else {
                pointers_.push_back(sink++->stage.get());
            }
        }
        launch.enabled = static_cast<unsigned>(used >> 1);
    }
    Parameters(const Parameters&) = delete;
    Parameters& operator=(const Parameters&) = delete;
    ~Parameters() = default;

    /// To the launch, and then to each stage.
    [[nodiscard]] std::span<void*> pointers() { return pointers_; }

    stages::Launch launch;

private:
    /// Puts a step's tables on the card, in the order in which the team reads them.
    void* prepare(Step& step, ThreadLayout layout) {
        const auto threads = static_cast<std::size_t>(layout.threads);
        return std::visit(
            [&]<class Stage>(Stage& stage) -> void* {
                if constexpr (requires { stage.table; }) {
                    stage = tables_.upload_for_team(stage, threads, layout.is_paired ? 2 : 1);
                } else if constexpr (requires { stage.spans; }) {
                    stage = tables_.upload(stage, step.input.length, threads);
                } else if constexpr (requires { stage.code; }) {
                    stage = tables_.upload(stage);
                }
                return &stage;
            },
            step.stage);
    }

    std::vector<Step> steps_;  // with their tables on the card
    CardTables tables_;
    std::array<std::byte, stages::largest_optional_stage> switched_off_{};
    std::vector<void*> pointers_;
};

}  // namespace twiddle::pipeline
