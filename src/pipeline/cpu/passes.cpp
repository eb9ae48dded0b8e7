#include "pipeline/cpu/passes.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "fft/cpu/bundle_fft.hpp"
#include "fft/cpu/real_fft.hpp"
#include "fft/cpu/split_fft.hpp"
#include "pipeline/cpu/fft_ends.hpp"
#include "pipeline/cpu/formula.hpp"
#include "pipeline/cpu/kernels.hpp"
#include "pipeline/packed_bands.hpp"
#include "twiddle/error.hpp"

namespace twiddle::pipeline {
namespace {

using cpu::as_complex;
using BundleFft = cpu::BundleFft<float>;
using Pair = std::complex<float>;

const Pair* as_pairs(const void* numbers) {
    return static_cast<const Pair*>(numbers);
}

/// For the passes that work in place.
void copy_in(const PassCall& call, std::size_t floats) {
    if (call.in.data != call.out) {
        std::copy_n(call.floats(), floats, call.out);
    }
}

/// Drops a frame unless it is finite, given a bin or any numbers that add up to one, `step` apart.
/// Returns whether it is kept.
bool screen(const stages::SkipNonFinite& stage, const PassCall& call, std::size_t lane,
            const float* first, std::size_t count, std::size_t step = 1) {
    for (std::size_t index = 0; index < count && call.kept[lane]; ++index) {
        if (!stages::SkipNonFinite::keeps({first[index * step], 0})) {
            std::atomic_ref{stage.skipped[call.track(lane)]}.fetch_add(1,
                                                                       std::memory_order_relaxed);
            call.kept.reset(lane);
        }
    }
    return call.kept[lane];
}

/// The same for each frame of a call, given their first bins.
void screen_lanes(const stages::SkipNonFinite& stage, const PassCall& call, const float* bins,
                  std::size_t parts, std::size_t frames) {
    // A sum is finite only if all its terms are, so one test mostly clears a whole bundle.
    const float sum = std::reduce(bins, bins + parts * frames);
    for (std::size_t lane = 0; !std::isfinite(sum) && lane < frames; ++lane) {
        screen(stage, call, lane, bins + lane, parts, frames);
    }
}

bool merges_ends(std::size_t length) {
    constexpr std::size_t shortest = 64;
    return length >= shortest && std::has_single_bit(length);
}

/// Bundles gain where a lone frame leaves lanes idle or spends its time between passes. Their
/// frames may belong to different tracks, so they cannot take a table of several rows or a mixer.
bool gains_from_bundles(const List& list) {
    // A real transform's bins are two floats more than its samples.
    const std::size_t most_floats =
        32 * detail::kibibyte / sizeof(float) / frame_kernels().bundled.frames + 2;
    // Up to here a lone frame is too short to repay a transform that merges its ends.
    constexpr std::size_t longest_before_merging = 128;
    bool transforms = false;
    const auto allows = [&](const Step& step) {
        const auto check = [&]<class Stage>(const Stage& stage) {
            if constexpr (requires { stage.rows; }) {
                return stage.rows.value() == 1;
            } else if constexpr (requires { stage.size(step.input); }) {
                const auto size = static_cast<std::size_t>(stage.size(step.input));
                transforms = true;
                return cpu::BundleFft<float>::suits(size, Stage::is_real) &&
                       (Stage::is_real || size <= longest_before_merging || !merges_ends(size));
            }
            return !std::is_same_v<Stage, stages::Mix>;
        };
        return std::visit(check, step.stage) && floats_of(step.input) <= most_floats &&
               floats_of(step.output) <= most_floats;
    };
    return list.height() == 1 && std::ranges::all_of(list.steps(), allows) && transforms;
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

class Planner {
public:
    Planner(const List& list, const StepKernels& kernels, Passes& passes)
        : list_(list), kernels_(kernels), passes_(passes), rest_(list.steps()) {}

    void plan() {
        while (!rest_.empty()) {
            input_ = rest_.front().input;
            if (is_bundled() ? !(plan_weights() || plan_bundled_power())
                             : !(plan_windowed_fft() || plan_convolution() || plan_decimation() ||
                                 plan_real_power())) {
                std::visit([this](const auto& stage) { this->plan(stage); }, rest_.front().stage);
                rest_ = rest_.subspan(1);
            }
        }
        if (passes_.each.empty()) {
            input_ = list_.content();
            add([floats = floats() * list_.height()](const PassCall& call) {
                copy_in(call, floats);
            });
        }
    }

private:
    [[nodiscard]] std::size_t length() const { return static_cast<std::size_t>(input_.length); }
    [[nodiscard]] std::size_t parts() const { return input_.is_real ? 1 : 2; }
    [[nodiscard]] bool is_bundled() const { return kernels_.frames > 1; }
    /// The floats of one value, and of all of them, in all the frames of a call.
    [[nodiscard]] std::size_t width() const { return parts() * kernels_.frames; }
    [[nodiscard]] std::size_t floats() const { return length() * width(); }

    template <class Body>
    void add(const Body& body, std::size_t work_size = 0) {
        passes_.work_size = std::max(passes_.work_size, work_size);
        passes_.each.emplace_back(body);
    }

    /// Takes the next step if it is of this type.
    template <class Stage>
    const Stage* take() {
        const Stage* const stage = rest_.empty() ? nullptr : std::get_if<Stage>(&rest_[0].stage);
        rest_ = rest_.subspan(stage != nullptr ? 1 : 0);
        return stage;
    }

    /// Whether the next steps are these, on a frame whose FFT can take steps into its ends.
    template <class... Stages>
    [[nodiscard]] bool can_merge() const {
        auto step = rest_.begin();
        return !input_.is_real && list_.height() == 1 && merges_ends(length()) &&
               rest_.size() >= sizeof...(Stages) &&
               (std::holds_alternative<Stages>(step++->stage) && ...);
    }

    /// A window goes into the FFT's first pass and a power into its last, which saves a third of a
    /// spectrum's time.
    bool plan_windowed_fft() {
        if (!can_merge<stages::Multiply<float>, stages::Fft>()) {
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

    /// The bins of a real transform become powers as they are untangled, and are never stored.
    bool plan_real_power() {
        const std::span<const Step> before = rest_;
        const bool transforms = length() % 2 == 0 && take<stages::Rfft>() != nullptr;
        const auto* const skip = take<stages::SkipNonFinite>();
        if (!transforms || take<stages::Power>() == nullptr) {
            rest_ = before;
            return false;
        }
        const auto fft = real_fft(input_.length);
        const std::size_t bins_size = cpu::aligned_size<float>(length());
        add(
            [=, half = length() / 2, &kernels = frame_kernels()](const PassCall& call) {
                fft->of_pairs().transform({as_pairs(call.in.data), {}}, {as_complex(call.work), {}},
                                          1, call.work + bins_size, call.pool);
                if (skip == nullptr || screen(*skip, call, 0, call.work, 2)) {
                    kernels.untangle_as_power(as_complex(call.work), fft->twiddles(), call.out,
                                              half);
                }
            },
            bins_size + fft->work_size());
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
        const std::span<const Step> before = rest_;
        const bool transforms = !input_.is_real && take<stages::Fft>() != nullptr;
        const auto* const skip = take<stages::SkipNonFinite>();
        if (!transforms || take<stages::Power>() == nullptr) {
            rest_ = before;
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

    template <class Run>
    void add_bundled(int size, bool is_real, const Run& run) {
        const auto fft = std::make_shared<const BundleFft>(static_cast<std::size_t>(size), is_real);
        add([fft, run](const PassCall& call) { run(*fft, call); }, fft->work_size());
    }

    std::shared_ptr<const cpu::RealRowFft<float>> real_fft(int size) {
        std::shared_ptr<const cpu::RealRowFft<float>>& fft = real_ffts_[size];
        if (!fft) {
            fft = std::make_shared<const cpu::RealRowFft<float>>(static_cast<std::size_t>(size));
        }
        return fft;
    }

    const List& list_;
    const StepKernels& kernels_;
    Passes& passes_;
    std::span<const Step> rest_;
    Content input_{};  // of the step that is being planned
    std::map<std::size_t, std::shared_ptr<const cpu::ComplexFft<float>>> complex_ffts_;
    std::map<int, std::shared_ptr<const cpu::RealRowFft<float>>> real_ffts_;
};

}  // namespace

Passes::Passes(const List& list) {
    const StepKernels& kernels =
        gains_from_bundles(list) ? frame_kernels().bundled : frame_kernels().lone;
    frames = kernels.frames;
    Planner{list, kernels, *this}.plan();
}

}  // namespace twiddle::pipeline
