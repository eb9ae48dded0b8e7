#include "pipeline/cpu/passes.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "fft/cpu/real_fft.hpp"
#include "fft/cpu/split_fft.hpp"
#include "pipeline/cpu/formula.hpp"
#include "pipeline/cpu/kernels.hpp"
#include "pipeline/packed_bands.hpp"
#include "twiddle/error.hpp"

namespace twiddle::pipeline {
namespace {

using cpu::as_complex;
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

/// Whether the frame is kept, given a bin or any numbers that add up to one.
bool keeps(const stages::SkipNonFinite& stage, const float* first, std::size_t floats) {
    for (std::size_t index = 0; index < floats; ++index) {
        if (!stages::SkipNonFinite::keeps({first[index], 0})) {
            std::atomic_ref{*stage.skipped}.fetch_add(1, std::memory_order_relaxed);
            return false;
        }
    }
    return true;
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
    Planner(const List& list, Passes& passes) : list_(list), passes_(passes), rest_(list.steps()) {}

    void plan() {
        while (!rest_.empty()) {
            input_ = rest_.front().input;
            if (!plan_windowed_fft() && !plan_convolution() && !plan_real_power()) {
                std::visit([this](const auto& stage) { plan(stage); }, rest_.front().stage);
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
    [[nodiscard]] std::size_t floats() const { return length() * parts(); }

    /// Adds a pass that drops no frame.
    template <class Body>
    void add(const Body& body, std::size_t work_size = 0) {
        passes_.work_size = std::max(passes_.work_size, work_size);
        passes_.each.emplace_back([body](const PassCall& call) {
            body(call);
            return true;
        });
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
        constexpr std::size_t shortest = 64;
        auto step = rest_.begin();
        return !input_.is_real && list_.height() == 1 && length() >= shortest &&
               std::has_single_bit(length()) && rest_.size() >= sizeof...(Stages) &&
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
        passes_.work_size = std::max(passes_.work_size, fft->work_size());
        passes_.each.emplace_back([=, &ends = fft_ends(fft->width())](const PassCall& call) {
            fft->start(ends.gather.at(static_cast<std::size_t>(call.in.component)),
                       WindowedSource{call.in.data, window.row_of(call.track)}, call.work,
                       call.pool);
            if (skip != nullptr && call.in.component == Component::f32 &&
                !keeps(*skip, call.work, 2 * fft->radix())) {
                return false;
            }
            if (gives_power) {
                fft->finish(ends.finish_as_power, call.work, call.out, call.pool);
            } else {
                fft->finish(fft->kernels().finish.at(fft->radix()), call.work,
                            cpu::ArraySink<float>{as_complex(call.out), {}}, call.pool);
            }
            return true;
        });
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
                                      as_pairs(table.row_of(call.track)),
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
        passes_.work_size = std::max(passes_.work_size, bins_size + fft->work_size());
        passes_.each.emplace_back(
            [=, half = length() / 2, &kernels = frame_kernels()](const PassCall& call) {
                fft->of_pairs().transform({as_pairs(call.in.data), {}}, {as_complex(call.work), {}},
                                          1, call.work + bins_size, call.pool);
                if (skip != nullptr && !keeps(*skip, call.work, 2)) {
                    return false;
                }
                kernels.untangle_as_power(as_complex(call.work), fft->twiddles(), call.out, half);
                return true;
            });
        return true;
    }

    void make_complex() {
        if (input_.is_real) {
            add([count = length()](const PassCall& call) {
                for (std::size_t index = count; index-- > 0;) {
                    as_complex(call.out)[index] = call.floats()[index];
                }
            });
        }
    }

    void plan(const stages::Multiply<float>& stage) {
        add([stage, count = length(), parts = parts(),
             multiply = frame_kernels().multiply](const PassCall& call) {
            multiply(call.floats(), stage.row_of(call.track), call.out, count, parts);
        });
    }

    void plan(const stages::Multiply<Value>& stage) {
        make_complex();
        add([stage, count = length(),
             multiply = cpu::kernels<float>(cpu::Width::wide).multiply](const PassCall& call) {
            multiply({as_pairs(call.in.data), {}}, as_pairs(stage.row_of(call.track)),
                     {as_complex(call.out), {}}, count);
        });
    }

    void plan(const stages::Detrend& /*stage*/) {
        add([count = length(), parts = parts(),
             detrend = frame_kernels().detrend](const PassCall& call) {
            copy_in(call, count * parts);
            detrend(call.out, count, parts);
        });
    }

    void plan(const stages::Power& /*stage*/) {
        make_complex();
        add([count = length(), power = frame_kernels().power](const PassCall& call) {
            power(call.floats(), call.out, count);
        });
    }

    void plan(const stages::HalveEnds& stage) {
        add([stage, count = length()](const PassCall& call) {
            copy_in(call, count);
            for (const int end : {0, static_cast<int>(count) - 1}) {
                call.out[end] = stage.apply({call.out[end], 0}, end).re;
            }
        });
    }

    void plan(const stages::SkipNonFinite& stage) {
        passes_.each.emplace_back(
            [stage, floats = floats(), parts = parts()](const PassCall& call) {
                if (!keeps(stage, call.floats(), parts)) {
                    return false;
                }
                copy_in(call, floats);
                return true;
            });
    }

    void plan(const stages::Formula& stage) {
        const auto formula = std::make_shared<const VectorFormula>(stage, input_);
        add([formula](const PassCall& call) { formula->apply(call.floats(), call.out, call.work); },
            formula->work_size());
    }

    static void plan(const DeviceStep& /*stage*/) {
        throw ArgumentError("a device functor runs on a GPU alone; map an Expression for the CPU");
    }

    void plan(const stages::Pad& stage) {
        add([from = floats(),
             to = static_cast<std::size_t>(stage.size) * parts()](const PassCall& call) {
            copy_in(call, from);
            std::fill(call.out + from, call.out + to, 0.0F);
        });
    }

    void plan(const stages::Crop& stage) {
        add([first = static_cast<std::size_t>(stage.start) * parts(),
             count = static_cast<std::size_t>(stage.size) * parts()](const PassCall& call) {
            std::memmove(call.out, call.floats() + first, count * sizeof(float));
        });
    }

    void plan(const stages::Fold& stage) {
        const std::size_t count = static_cast<std::size_t>(stage.size) * parts();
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
        const FrameKernels& kernels = frame_kernels();
        const std::vector<float> matrix = real_matrix(stage, input_);
        const PackedBands<float> packed{matrix, floats(), kernels.lanes, 1};
        const std::size_t count = packed.spans.size();
        // A vector that straddles two cache lines takes twice as long to load.
        const auto weights = std::make_shared<detail::HostArray<float>>(packed.weights.size());
        std::ranges::copy(packed.weights, weights->data());
        add(
            [count, weights, spans = packed.spans, &kernels](const PassCall& call) {
                kernels.bands({static_cast<int>(count), static_cast<int>(kernels.lanes),
                               spans.data(), weights->data()},
                              call.floats(), call.work);
                std::copy_n(call.work, count, call.out);
            },
            count + kernels.lanes);
    }

    template <bool Inverse>
    void plan(const stages::Transform<Inverse, false>& /*stage*/) {
        constexpr cpu::Gain<float> gain{1, Inverse ? -1 : 1};
        make_complex();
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

    const List& list_;
    Passes& passes_;
    std::span<const Step> rest_;
    Content input_{};  // of the step that is being planned
    std::map<std::size_t, std::shared_ptr<const cpu::ComplexFft<float>>> complex_ffts_;
    std::map<int, std::shared_ptr<const cpu::RealRowFft<float>>> real_ffts_;
};

}  // namespace

Passes::Passes(const List& list) {
    Planner{list, *this}.plan();
}

}  // namespace twiddle::pipeline
