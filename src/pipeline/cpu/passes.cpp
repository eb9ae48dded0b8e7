#include "pipeline/cpu/passes.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "pipeline/cpu/formula.hpp"
#include "pipeline/cpu/pass_planner.hpp"
#include "pipeline/packed_bands.hpp"
#include "twiddle/error.hpp"

namespace twiddle::pipeline {
namespace {

using cpu::as_complex;

/// For the passes that work in place.
void copy_in(const PassCall& call, std::size_t floats) {
    if (call.in.data != call.out) {
        std::copy_n(call.floats(), floats, call.out);
    }
}

/// Bundles gain where a lone frame leaves lanes idle or spends its time between passes. Their
/// frames may belong to different tracks, so they cannot take a table of several rows or a mixer.
bool gains_from_bundles(const List& list) {
    // A real transform's bins are two floats more than its samples.
    const std::size_t most_floats =
        32 * detail::kibibyte / sizeof(float) / frame_kernels().bundled.frames + 2;
    // Up to here a lone frame is too short to repay a transform that merges its ends.
    constexpr std::size_t longest_before_merging = 128;
    const std::vector<Step>& steps = list.steps();
    const bool is_windowed = steps.size() > 1 && !steps[0].input.is_real &&
                             std::holds_alternative<stages::Multiply<float>>(steps[0].stage) &&
                             std::holds_alternative<stages::Fft>(steps[1].stage);
    bool transforms = false;
    const auto allows = [&](const Step& step) {
        const auto check = [&]<class Stage>(const Stage& stage) {
            if constexpr (requires { stage.rows; }) {
                return stage.rows.value() == 1;
            } else if constexpr (requires { stage.size(step.input); }) {
                const auto size = static_cast<std::size_t>(stage.size(step.input));
                transforms = true;
                return cpu::BundleFft<float>::suits(size, Stage::is_real) &&
                       (Stage::is_real || size <= longest_before_merging ||
                        !(merges_ends(size) || (is_windowed && merges_window(size))));
            }
            return !std::is_same_v<Stage, stages::Mix>;
        };
        return std::visit(check, step.stage) && floats_of(step.input) <= most_floats &&
               floats_of(step.output) <= most_floats;
    };
    return list.height() == 1 && std::ranges::all_of(steps, allows) && transforms;
}

/// The bands as a real matrix over the frame's floats, whether they or the frame are complex.
template <class T>
std::vector<float> real_matrix(const stages::Bands<T>& stage, Content input) {
    const int in_parts = input.is_real ? 1 : 2;
    const int out_parts = stage.after(input).is_real ? 1 : 2;
    std::vector<float> matrix;
    for (int row = 0; row < stage.size * out_parts; ++row) {
        for (int column = 0; column < input.length * in_parts; ++column) {
            const Value unit = column % in_parts == 0 ? Value{1, 0} : Value{0, 1};
            const Value part =
                unit * stage.weights[row / out_parts * input.length + column / in_parts];
            matrix.push_back(row % out_parts == 0 ? part.re : part.im);
        }
    }
    return matrix;
}

class StepPlanner : PassPlanner {
public:
    StepPlanner(const List& list, const StepKernels& kernels, Passes& passes)
        : PassPlanner(list, kernels, passes) {}

    void plan() {
        for (std::span<const Step> rest = list_.steps(); !rest.empty();) {
            const std::size_t merged = merge_steps(list_, rest, kernels_, passes_);
            if (merged == 0) {
                input_ = rest.front().input;
                std::visit([this](const auto& stage) { this->plan(stage); }, rest.front().stage);
            }
            rest = rest.subspan(std::max<std::size_t>(merged, 1));
        }
        if (passes_.each.empty()) {
            input_ = list_.content();
            add([floats = floats() * list_.height()](const PassCall& call) {
                copy_in(call, floats);
            });
        }
    }

private:
    void make_complex() {
        if (input_.is_real) {
            add([count = length(), widen = kernels_.make_complex](const PassCall& call) {
                widen(call.floats(), call.out, count);
            });
        }
    }

    void plan(const stages::Multiply<float>& stage) {
        add([stage, count = length(), parts = parts(),
             multiply = kernels_.multiply](const PassCall& call) {
            multiply(call.floats(), stage.row_of(call.track()), call.out, count, parts);
        });
    }

    void plan(const stages::Multiply<Value>& stage) {
        make_complex();
        add([stage, count = length(), multiply = kernels_.multiply_complex](const PassCall& call) {
            multiply(call.floats(), as_pairs(stage.row_of(call.track())), call.out, count);
        });
    }

    void plan(const stages::Mix& stage) {
        make_complex();
        add([stage, count = length(), mix = frame_kernels().mix](const PassCall& call) {
            mix(call.floats(), phasor_of(stage.phase_at(call.frames[0], 0)),
                phasor_of(stage.step_of(call.track())), call.out, count);
        });
    }

    void plan(const stages::Detrend& /*stage*/) {
        add([count = length(), width = width(),
             detrend = frame_kernels().detrend](const PassCall& call) {
            copy_in(call, count * width);
            detrend(call.out, count, width);
        });
    }

    void plan(const stages::Power& /*stage*/) {
        make_complex();
        add([count = length(), power = kernels_.power](const PassCall& call) {
            power(call.floats(), call.out, count);
        });
    }

    void plan(const stages::HalveEnds& stage) {
        add([stage, count = length(), frames = kernels_.frames](const PassCall& call) {
            copy_in(call, count * frames);
            for (const std::size_t end : {std::size_t{0}, count - 1}) {
                for (float& power : std::span{call.out + end * frames, frames}) {
                    power = stage.apply({power, 0}, static_cast<int>(end)).re;
                }
            }
        });
    }

    void plan(const stages::SkipNonFinite& stage) {
        add([stage, floats = floats(), parts = parts(),
             frames = kernels_.frames](const PassCall& call) {
            screen_lanes(stage, call, call.floats(), parts, frames);
            if (call.kept.any()) {
                copy_in(call, floats);
            }
        });
    }

    void plan(const stages::Formula& stage) {
        const auto formula = std::make_shared<const VectorFormula>(stage, input_, kernels_.frames);
        add([formula](const PassCall& call) { formula->apply(call.floats(), call.out, call.work); },
            formula->work_size());
    }

    static void plan(const DeviceStep& /*stage*/) {
        throw ArgumentError("a device functor runs on a GPU alone; map an Expression for the CPU");
    }

    void plan(const stages::Pad& stage) {
        add([from = floats(),
             to = static_cast<std::size_t>(stage.size) * width()](const PassCall& call) {
            copy_in(call, from);
            std::fill(call.out + from, call.out + to, 0.0F);
        });
    }

    void plan(const stages::Crop& stage) {
        add([first = static_cast<std::size_t>(stage.start) * width(),
             count = static_cast<std::size_t>(stage.size) * width()](const PassCall& call) {
            std::memmove(call.out, call.floats() + first, count * sizeof(float));
        });
    }

    void plan(const stages::Fold& stage) {
        const std::size_t count = static_cast<std::size_t>(stage.size) * width();
        if (stage.blocks > stages::Fold::float_sum_blocks) {
            add([numbers =
                     stages::Fold{stage.blocks, static_cast<int>(count)}](const PassCall& call) {
                const auto read = [&](int index) { return Value{call.floats()[index], 0}; };
                for (int index = 0; index < numbers.size; ++index) {
                    call.out[index] = numbers.gather(index, read).re;
                }
            });
            return;
        }
        add([count, all = floats(), sum = frame_kernels().combine.back()](const PassCall& call) {
            copy_in(call, count);
            for (std::size_t first = count; first < all; first += count) {
                sum(call.floats() + first, call.out, count);
            }
        });
    }

    template <class T>
    void plan(const stages::Bands<T>& stage) {
        const std::size_t group = kernels_.band_group;
        const std::vector<float> matrix = real_matrix(stage, input_);
        const PackedBands<float> packed{matrix, floats_of(input_), group, 1};
        const std::size_t count = packed.spans.size();
        // A vector that straddles two cache lines takes twice as long to load.
        const auto weights = std::make_shared<detail::HostArray<float>>(packed.weights.size());
        std::ranges::copy(packed.weights, weights->data());
        add(
            [=, spans = packed.spans, &kernels = kernels_](const PassCall& call) {
                kernels.bands({static_cast<int>(count), static_cast<int>(group), spans.data(),
                               weights->data()},
                              call.floats(), call.work);
                std::copy_n(call.work, count * kernels.frames, call.out);
            },
            count * kernels_.frames + group);
    }

    template <bool Inverse>
    void plan(const stages::Transform<Inverse, false>& /*stage*/) {
        constexpr cpu::Gain<float> gain{1, Inverse ? -1 : 1};
        make_complex();
        if (is_bundled()) {
            add_bundled(input_.length, false, [=](const BundleFft& fft, const PassCall& call) {
                fft.transform(call.out, gain, gain, call.work);
            });
            return;
        }
        std::shared_ptr<const cpu::ComplexFft<float>>& fft = complex_ffts_[length()];
        if (!fft) {
            fft = cpu::make_complex_fft<float>(length());
        }
        add(
            [=, rows = list_.height()](const PassCall& call) {
                fft->transform({as_pairs(call.in.data), gain}, {as_complex(call.out), gain}, rows,
                               call.work, call.pool);
            },
            fft->work_size());
        if (list_.height() > 1) {
            const auto columns =
                std::make_shared<const cpu::AxisFft<float>>(list_.height(), length());
            add(
                [=](const PassCall& call) {
                    for (std::size_t strip = 0; strip < columns->strips(); ++strip) {
                        columns->transform({as_pairs(call.in.data), gain},
                                           {as_complex(call.out), gain}, strip, call.work);
                    }
                },
                columns->work_size());
        }
    }

    void plan(const stages::Rfft& stage) {
        if (is_bundled()) {
            add_bundled(stage.size(input_), true, [](const BundleFft& fft, const PassCall& call) {
                fft.forward(call.out, 1, call.work);
            });
            return;
        }
        const auto fft = real_fft(stage.size(input_));
        add(
            [fft](const PassCall& call) {
                fft->forward(call.floats(), as_complex(call.out), 1, call.work, call.pool);
            },
            fft->work_size());
    }

    template <bool IsOdd>
    void plan(const stages::Transform<true, true, IsOdd>& stage) {
        make_complex();
        if (is_bundled()) {
            add_bundled(stage.size(input_), true, [](const BundleFft& fft, const PassCall& call) {
                fft.inverse(call.out, 1, call.work);
            });
            return;
        }
        const auto fft = real_fft(stage.size(input_));
        add(
            [fft](const PassCall& call) {
                fft->inverse(as_pairs(call.in.data), call.out, 1, call.work, call.pool);
            },
            fft->work_size());
    }

    std::shared_ptr<const cpu::RealRowFft<float>> real_fft(int size) {
        std::shared_ptr<const cpu::RealRowFft<float>>& fft = real_ffts_[size];
        if (!fft) {
            fft = std::make_shared<const cpu::RealRowFft<float>>(static_cast<std::size_t>(size));
        }
        return fft;
    }

    std::map<std::size_t, std::shared_ptr<const cpu::ComplexFft<float>>> complex_ffts_;
    std::map<int, std::shared_ptr<const cpu::RealRowFft<float>>> real_ffts_;
};

}  // namespace

Passes::Passes(const List& list) {
    const StepKernels& kernels =
        gains_from_bundles(list) ? frame_kernels().bundled : frame_kernels().lone;
    frames = kernels.frames;
    StepPlanner{list, kernels, *this}.plan();
}

}  // namespace twiddle::pipeline
