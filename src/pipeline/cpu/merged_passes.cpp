// The passes that do several steps at once, and so go over a frame fewer times.
#include <bit>

#include "core/cpu_backend.hpp"
#include "fft/cpu/split_fft.hpp"
#include "pipeline/cpu/fft_ends.hpp"
#include "pipeline/cpu/pass_planner.hpp"

namespace twiddle::pipeline {
namespace {

using cpu::as_complex;

class StepMerger : PassPlanner {
public:
    StepMerger(const List& list, std::span<const Step> steps, const StepKernels& kernels,
               Passes& passes)
        : PassPlanner(list, kernels, passes), rest_(steps) {
        input_ = steps.front().input;
    }

    /// Returns the number of steps that it took. A plan that takes steps and then fails comes last.
    std::size_t plan() {
        const std::size_t before = rest_.size();
        const bool merges = is_bundled() ? plan_weights() || plan_bundled_power()
                                         : plan_windowed_fft() || plan_convolution() ||
                                               plan_decimation() || plan_real_power();
        return merges ? before - rest_.size() : 0;
    }

private:
    /// Takes the next step if it is of this type.
    template <class Stage>
    const Stage* take() {
        const Stage* const stage = rest_.empty() ? nullptr : std::get_if<Stage>(&rest_[0].stage);
        rest_ = rest_.subspan(stage != nullptr ? 1 : 0);
        return stage;
    }

    /// Whether the next steps are these, on one row of complex values whose length `suits`.
    template <class... Stages>
    [[nodiscard]] bool can_merge(bool (*suits)(std::size_t) = merges_ends) const {
        auto step = rest_.begin();
        return !input_.is_real && list_.height() == 1 && suits(length()) &&
               rest_.size() >= sizeof...(Stages) &&
               (std::holds_alternative<Stages>(step++->stage) && ...);
    }

    /// A window goes into the FFT's first pass and a power into its last, which saves a third of a
    /// spectrum's time.
    bool plan_windowed_fft() {
        if (!can_merge<stages::Multiply<float>, stages::Fft>(merges_window)) {
            return false;
        }
        const stages::Multiply<float> window = *take<stages::Multiply<float>>();
        take<stages::Fft>();
        const auto* const skip = take<stages::SkipNonFinite>();
        const bool gives_power = take<stages::Power>() != nullptr;
        const auto fft = std::make_shared<const cpu::SplitFft<float>>(length());
        passes_.takes_integers = passes_.takes_integers || passes_.each.empty();
        add(
            [=, &ends = fft_ends(fft->width())](const PassCall& call) {
                fft->start(ends.gather.at(static_cast<std::size_t>(call.in.component)),
                           WindowedSource{call.in.data, window.row_of(call.track())}, call.work,
                           call.pool);
                if (skip != nullptr && call.in.component == Component::f32 &&
                    !screen(*skip, call, 0, call.work, 2 * fft->radix())) {
                    return;
                }
                if (gives_power) {
                    fft->finish(ends.finish_as_power, call.work, call.out, call.pool);
                } else {
                    fft->finish(fft->kernels().finish.at(fft->radix()), call.work,
                                cpu::ArraySink<float>{as_complex(call.out), {}}, call.pool);
                }
            },
            fft->work_size());
        return true;
    }

    /// The table goes into the first transform's last pass, and the second transform brings the
    /// output into the cache. Together they save a fifth of a filter's time.
    bool plan_convolution() {
        if (!can_merge<stages::Fft, stages::Multiply<Value>, stages::Ifft>()) {
            return false;
        }
        take<stages::Fft>();
        const stages::Multiply<Value> table = *take<stages::Multiply<Value>>();
        take<stages::Ifft>();
        const auto fft = std::make_shared<const cpu::SplitFft<float>>(length());
        add(
            [=, &ends = fft_ends(fft->width())](const PassCall& call) {
                const cpu::Kernels<float>& plain = fft->kernels();
                const Product product{call.work + fft->work_size(),
                                      as_pairs(table.row_of(call.track())),
                                      call.output != nullptr ? call.output : call.out};
                fft->start(plain.gather, cpu::ArraySource<float>{as_pairs(call.in.data), {}},
                           call.work, call.pool);
                fft->finish(ends.finish_as_product, call.work, product, call.pool);
                fft->start(ends.gather_product, product, call.work, call.pool);
                fft->finish(plain.finish.at(fft->radix()), call.work,
                            cpu::ArraySink<float>{as_complex(call.out), {1, -1}}, call.pool);
            },
            2 * fft->work_size());
        return true;
    }

    /// The table and the fold go into the transform's last pass, so the long spectrum is never
    /// stored, and its first pass reads integers. Together they save a third of a tuner's time.
    bool plan_decimation() {
        constexpr std::size_t longest = std::size_t{1} << 16;
        if (!can_merge<stages::Fft, stages::Multiply<Value>, stages::Fold>() ||
            length() > longest) {
            return false;
        }
        const auto& table = std::get<stages::Multiply<Value>>(rest_[1].stage);
        const auto& fold = std::get<stages::Fold>(rest_[2].stage);
        const auto size = static_cast<std::size_t>(fold.size);
        if (table.rows.value() != 1 || size < cpu::most_lanes ||
            fold.blocks > stages::Fold::float_sum_blocks) {
            return false;
        }
        rest_ = rest_.subspan(3);
        const auto fft = std::make_shared<const cpu::SplitFft<float>>(length());
        const std::size_t lanes = fft->radix();
        const auto place_of = [lanes](std::size_t index) { return index + (index & (0 - lanes)); };
        const auto split = std::make_shared<detail::HostArray<float>>(2 * length());
        for (std::size_t index = 0; index < length(); ++index) {
            split->data()[place_of(index)] = table.table[index].re;
            split->data()[place_of(index) + lanes] = table.table[index].im;
        }
        passes_.takes_integers = passes_.takes_integers || passes_.each.empty();
        add(
            [=, ones = std::vector(length(), 1.0F),
             &ends = fft_ends(fft->width())](const PassCall& call) {
                float* const sums = call.work + fft->work_size();
                std::fill_n(sums, 2 * size, 0.0F);
                fft->start(ends.gather.at(static_cast<std::size_t>(call.in.component)),
                           WindowedSource{call.in.data, ones.data()}, call.work, nullptr);
                fft->finish(ends.finish_as_folded, call.work,
                            FoldedProduct{sums, split->data(), size}, nullptr);
                for (std::size_t index = 0; index < size; ++index) {
                    as_complex(call.out)[index] = {sums[place_of(index)],
                                                   sums[place_of(index) + lanes]};
                }
            },
            fft->work_size() + 2 * size);
        return true;
    }

    /// The bins of a real transform become powers as they are untangled, and are never stored. A
    /// window before it goes into its first pass.
    bool plan_real_power() {
        const std::size_t half = length() / 2;
        const auto* const window =
            input_.is_real && merges_window(half) ? take<stages::Multiply<float>>() : nullptr;
        const bool transforms = length() % 2 == 0 && take<stages::Rfft>() != nullptr;
        const auto* const skip = take<stages::SkipNonFinite>();
        if (!transforms || take<stages::Power>() == nullptr) {
            return false;
        }
        const std::size_t bins_size = cpu::aligned_size<float>(length());
        // Given the pass that leaves the transform of the samples, as pairs, in the work area.
        const auto add_after = [&](const auto& transform_pairs, std::size_t work_size) {
            add(
                [=, twiddles = cpu::untangling_twiddles<float>(length()),
                 untangle = frame_kernels().untangle_as_power](const PassCall& call) {
                    transform_pairs(call, cpu::ArraySink<float>{as_complex(call.work), {}},
                                    call.work + bins_size);
                    if (skip == nullptr || screen(*skip, call, 0, call.work, 2)) {
                        untangle(as_complex(call.work), twiddles.data(), call.out, half);
                    }
                },
                bins_size + work_size);
        };
        if (window == nullptr) {
            const std::shared_ptr<const cpu::ComplexFft<float>> fft =
                cpu::make_complex_fft<float>(half);
            add_after(
                [fft](const PassCall& call, const cpu::ArraySink<float>& pairs, float* work) {
                    fft->transform({as_pairs(call.in.data), {}}, pairs, 1, work, call.pool);
                },
                fft->work_size());
            return true;
        }
        const auto fft = std::make_shared<const cpu::SplitFft<float>>(half);
        add_after(
            [fft, stage = *window, &ends = fft_ends(fft->width())](
                const PassCall& call, const cpu::ArraySink<float>& pairs, float* work) {
                fft->start(ends.gather_real,
                           WindowedSource{call.in.data, stage.row_of(call.track())}, work,
                           call.pool);
                fft->finish(fft->kernels().finish.at(fft->radix()), work, pairs, call.pool);
            },
            fft->work_size());
        return true;
    }

    bool plan_weights() {
        const auto* const window =
            rest_.size() == list_.steps().size() ? take<stages::Multiply<float>>() : nullptr;
        for (std::size_t index = 0; window != nullptr && index < length() * parts(); ++index) {
            passes_.weights.push_back(window->table[index / parts()]);
        }
        return window != nullptr;
    }

    /// The bins of a bundle become powers as they leave the work area.
    bool plan_bundled_power() {
        const bool transforms = !input_.is_real && take<stages::Fft>() != nullptr;
        const auto* const skip = take<stages::SkipNonFinite>();
        if (!transforms || take<stages::Power>() == nullptr) {
            return false;
        }
        add_bundled(input_.length, false,
                    [skip, count = length(), &kernels = kernels_](const BundleFft& fft,
                                                                  const PassCall& call) {
                        fft.transform_into(call.out, call.work);
                        if (skip != nullptr) {
                            screen_lanes(*skip, call, call.work, 2, kernels.frames);
                        }
                        kernels.power(call.work, call.out, count);
                    });
        return true;
    }

    std::span<const Step> rest_;
};

constexpr std::size_t shortest_merged = 64;

}  // namespace

bool merges_ends(std::size_t length) {
    return length >= shortest_merged && std::has_single_bit(length);
}

bool merges_window(std::size_t length) {
    // The transform must fill the vectors' lanes, and its first pass have a windowed form.
    return length >= shortest_merged && cpu::is_smooth(length) &&
           length % cpu::kernels<float>(cpu::Width::narrow).lanes == 0 && length % 11 != 0 &&
           length % 13 != 0;
}

std::size_t merge_steps(const List& list, std::span<const Step> steps, const StepKernels& kernels,
                        Passes& passes) {
    return StepMerger{list, steps, kernels, passes}.plan();
}

}  // namespace twiddle::pipeline
