// The staged executor, which runs any list of any size. It takes a tile of frames through small
// kernels around the FFT engine.
//
// Real frames are transformed as complex ones: cuFFT would transform some lengths two rows at a
// time, and let a NaN in one frame spoil its neighbour.
#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "core/scratch.hpp"
#include "fft/engine.hpp"
#include "pipeline/gpu/staged_forms.cuh"
#include "pipeline/gpu/tables.hpp"

namespace twiddle::pipeline {
namespace {

/// A tile that stays in an H100's L2 cache is a fifth slower, since its kernels are so short.
constexpr std::size_t tile_values = std::size_t{1} << 24;

/// The threads that share a row in a reduction along it.
int shares_of(int length) {
    constexpr int values_per_thread = 64;
    return detail::parts_of(length, values_per_thread);
}

void find_peaks(gpu::StreamQueue& queue, const void* stage, const Tile& tile) {
    using enum FindPeaks::Step;
    for (const FindPeaks::Step step : {clear, raise, publish}) {
        const int shares = step == raise ? shares_of(tile.length) : 1;
        for_each_in_rows(queue, "find peaks", tile.rows, shares,
                         FindPeaks{*static_cast<const stages::Peak*>(stage), tile, step, shares});
    }
}

const Catalog& own_kernels() {
    static const Catalog catalog = [] {
        using namespace stages;
        Catalog kernels{"pipeline"};
        add_staged<Samples, Polyphase, PairedSamples, CrossSum, Store<float>, Store<Value>,
                   OverlapAdd<float>, OverlapAdd<Value>, Reduce, Histogram, Accumulate<float>,
                   Accumulate<Value>>(kernels);
        kernels.staged.push_back({typeid(Peak), find_peaks});
        return kernels;
    }();
    return catalog;
}

auto find_launcher(std::type_index stage, const Catalog& catalog) {
    for (const Catalog* const kernels : {&catalog, &own_kernels()}) {
        const auto found = std::ranges::find(kernels->staged, stage, &StagedKernel::stage);
        if (found != kernels->staged.end()) {
            return found->launch;
        }
    }
    throw ArgumentError("a source or a sink of the list is missing from its catalogue");
}

class StagedExecutor final : public Executor {
public:
    StagedExecutor(const List& list, const Target& target, const Catalog& catalog,
                   std::string reason)
        : backend_(target.backend),
          queue_(gpu::stream_queue(target.queue)),
          reason_(std::move(reason)),
          longest_(list.longest()),
          height_(list.height()),
          tile_rows_(std::max<std::size_t>(tile_values / (longest_ * list.granule()), 1) *
                     list.granule()),
          values_(backend_, queue_),
          sums_(backend_, queue_),
          dropped_(backend_, queue_),
          tables_(backend_),
          place_{0, static_cast<int>(list.size()), static_cast<int>(list.size())} {
        add_writing_pass(place_, [this, launch = find_launcher(list.source().type, catalog),
                                  source = list.source().stage.get()](Tile& /*from*/, Tile& to) {
            launch(queue_, source, to);
        });
        for (const Step& step : list.steps()) {
            step_ = &step;
            std::visit([this](const auto& stage) { plan(stage); }, step.stage);
        }
        for (const End<Writer>& sink : list.sinks()) {
            add_pass([this, launch = find_launcher(sink.type, catalog), stage = sink.stage.get()](
                         Tile& from, Tile& /*to*/) { launch(queue_, stage, from); });
        }
    }

    [[nodiscard]] Method method() const override { return Method::staged; }
    [[nodiscard]] std::string explain() const override {
        return "staged, as a chain of kernels, because " + reason_;
    }

    void run(Frames rows, const stages::Tracks& tracks) override {
        // All planning and allocating comes first, so that a failure leaves the results untouched.
        const std::size_t most = transform_rows(std::min(tile_rows_, rows.count));
        values_.reserve(sides_ * most * longest_ * sizeof(Value));
        sums_.reserve(has_sums_ ? most * sizeof(detail::Complex<double>) : 0);
        dropped_.reserve(has_flags_ ? most : 0);
        for (const auto& [size, fft] : ffts_) {
            fft->reserve(Direction::forward, most / height_);
            fft->reserve(Direction::forward,
                         transform_rows((rows.count - 1) % tile_rows_ + 1) / height_);
        }
        auto* const values = reinterpret_cast<Value*>(values_.use());
        for (std::uint64_t first = rows.first; first < rows.end(); first += tile_rows_) {
            const auto count = static_cast<unsigned>(std::min(tile_rows_, rows.end() - first));
            std::uint8_t* dropped = nullptr;
            const auto tile_at = [&](const Place& place, const Maps& maps) {
                return Tile{values + place.side * most * longest_,
                            dropped,
                            tracks,
                            first,
                            count,
                            place.pitch,
                            place.length,
                            maps};
            };
            for (const Pass& pass : passes_) {
                Tile from = tile_at(pass.from, pass.earlier);
                Tile to = tile_at(pass.to, pass.later);
                pass.run(from, to);
                dropped = from.dropped;
            }
        }
    }

private:
    /// Where the frames are. A step that reshapes them takes them to the other side of the memory.
    struct Place {
        std::size_t side;
        int pitch;
        int length;
    };

    struct Pass {
        std::function<void(Tile& from, Tile& to)> run;
        Place from;
        Place to;
        Maps earlier;  // that it applies as it reads
        Maps later;    // that it applies as it writes
    };

    /// The FFT engine plans for each number of rows, so there are only a few.
    [[nodiscard]] std::size_t transform_rows(std::size_t rows) const {
        constexpr std::size_t fewest_values = std::size_t{1} << 14;
        const std::size_t frames = std::max(rows / height_, fewest_values / (longest_ * height_));
        return std::min(std::bit_ceil(frames) * height_, tile_rows_);
    }

    template <class Body>
    void for_each(const char* operation, const Tile& tile, int tasks, const Body& body) {
        for_each_in_rows(queue_, operation, tile.rows, tasks, body);
    }

    /// A pass that only reads leaves the pending maps for the next to apply again.
    void add_pass(decltype(Pass::run) run) {
        passes_.push_back({std::move(run), place_, place_, pending_, {}});
        takes_later_ = false;
    }

    /// A pass that writes every value, and that applies the maps which follow it.
    void add_writing_pass(Place to, decltype(Pass::run) run) {
        add_pass(std::move(run));
        place_ = passes_.back().to = to;
        pending_ = {};
        takes_later_ = true;
    }

    template <class Stage>
    void add_reshape(const Stage& stage, int length) {
        sides_ = 2;
        add_writing_pass({1 - place_.side, length, length}, [this, stage](Tile& from, Tile& to) {
            for_each("reshape frames", to, to.length, Reshape<Stage>{stage, from, to});
        });
    }

    void apply_pending() {
        if (!pending_.is_empty()) {
            add_pass([this](Tile& tile, Tile& /*to*/) {
                for_each("apply a pipeline's maps", tile, tile.length, ApplyMaps{tile});
            });
            pending_ = {};
        }
    }

    /// The maps that the next one joins.
    Maps& maps() {
        if (takes_later_ && !passes_.back().later.is_full()) {
            return passes_.back().later;
        }
        if (pending_.is_full()) {
            apply_pending();
        }
        takes_later_ = false;
        return pending_;
    }

    template <class T>
    void plan(const stages::Multiply<T>& stage) {
        maps().add(tables_.upload(stage), step_->input.is_real);
    }

    void plan(const stages::Power& /*stage*/) { maps().add(Maps::Kind::power); }
    void plan(const stages::HalveEnds& stage) { maps().add(Maps::Kind::halve_ends, stage.size); }
    void plan(const stages::Pad& stage) { add_reshape(stage, stage.size); }
    void plan(const stages::Crop& stage) { add_reshape(stage, stage.size); }
    void plan(const stages::Fold& stage) { add_reshape(stage, stage.size); }

    template <class T>
    void plan(const stages::Bands<T>& stage) {
        add_reshape(tables_.upload(stage, place_.length, detail::warp_size), stage.size);
        if (step_->output.is_real) {
            maps().add(Maps::Kind::real);
        }
    }

    void plan(const stages::Formula& formula) {
        add_writing_pass(place_, [this, stage = tables_.upload(formula)](Tile& from, Tile& to) {
            for_each("map frames", to, to.length, ApplyFormula{stage, from, to});
        });
    }

    void plan(const stages::Mix& stage) {
        add_writing_pass(place_, [this, stage](Tile& from, Tile& to) {
            for_each("mix frames", to, to.length, ApplyMix{stage, from, to});
        });
    }

    void plan(const DeviceStep& stage) {
        apply_pending();
        add_pass([this, stage](Tile& tile, Tile& /*to*/) {
            queue_.submit("a device functor", [&](cudaStream_t stream) {
                return static_cast<cudaError_t>(
                    stage.map->launch({tile.values, tile.rows, tile.pitch, tile.length}, stream));
            });
        });
    }

    void plan(const stages::Detrend& /*stage*/) {
        has_sums_ = true;
        add_writing_pass(place_, [this](Tile& from, Tile& to) {
            const int shares = shares_of(from.length);
            auto* const sums = reinterpret_cast<detail::Complex<double>*>(sums_.use());
            queue_.fill(sums, 0, from.rows * sizeof(*sums));
            for_each("sum frames", from, shares, SumRows{from, shares, sums});
            for_each("detrend frames", to, to.length, SubtractMeans{sums, from, to});
        });
    }

    void plan(const stages::SkipNonFinite& stage) {
        has_flags_ = true;
        add_pass([this, stage](Tile& tile, Tile& /*to*/) {
            auto* const flags = reinterpret_cast<std::uint8_t*>(dropped_.use());
            for_each("find frames that are not finite", tile, 1, FlagNonFinite{tile, stage, flags});
            tile.dropped = flags;
        });
    }

    /// An inverse transform is a forward one between two conjugations.
    template <bool Inverse, bool IsReal, bool IsOdd>
    void plan(const stages::Transform<Inverse, IsReal, IsOdd>& stage) {
        const int size = stage.size(step_->input);
        if constexpr (Inverse && IsReal) {
            add_reshape(MirrorAndConjugate{size}, size);
        } else if (place_.pitch != size) {
            add_reshape(stages::Crop{0, size}, size);
        }
        if constexpr (Inverse && !IsReal) {
            maps().add(Maps::Kind::conjugate);
        }
        apply_pending();
        add_pass([this, &fft = fft_of(static_cast<std::size_t>(size))](Tile& tile, Tile& /*to*/) {
            // The rows that no frame fills are cleared, so that the transform reads no stale data.
            const std::size_t rows = transform_rows(tile.rows);
            const std::size_t row_bytes = tile.pitch * sizeof(Value);
            auto* const bytes = reinterpret_cast<std::byte*>(tile.values);
            queue_.fill(bytes + tile.rows * row_bytes, 0, (rows - tile.rows) * row_bytes);
            fft.run({Direction::forward, bytes, bytes, rows / height_});
        });
        place_.length = step_->output.length;
        if constexpr (Inverse) {
            maps().add(IsReal ? Maps::Kind::real : Maps::Kind::conjugate);
        }
    }

    detail::FftEngine& fft_of(std::size_t size) {
        std::unique_ptr<detail::FftEngine>& fft = ffts_[size];
        if (!fft) {
            fft = detail::make_gpu_fft({height_ > 1 ? Shape{height_, size} : Shape{size}}, backend_,
                                       queue_);
        }
        return *fft;
    }

    detail::Backend& backend_;
    gpu::StreamQueue& queue_;
    std::string reason_;
    std::size_t longest_;
    std::size_t height_;
    std::size_t tile_rows_;
    std::size_t sides_ = 1;
    detail::Scratch values_;
    detail::Scratch sums_;
    detail::Scratch dropped_;
    bool has_sums_ = false;
    bool has_flags_ = false;
    std::map<std::size_t, std::unique_ptr<detail::FftEngine>> ffts_;
    CardTables tables_;
    std::vector<Pass> passes_;

    // While the passes are planned.
    const Step* step_ = nullptr;
    Place place_;
    Maps pending_;
    bool takes_later_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_staged_executor(const List& list, const Target& target,
                                               const Catalog& catalog, std::string reason) {
    return std::make_unique<StagedExecutor>(list, target, catalog, std::move(reason));
}

void sum_frames(gpu::StreamQueue& queue, const stages::Samples& samples, int size, Frames rows,
                const stages::Tracks& tracks, detail::Complex<double>* sums) {
    const int shares = detail::parts_of(shares_of(size), detail::warp_size) * detail::warp_size;
    const std::size_t most = std::max((1 << 28) / std::max(size, shares), 1);
    queue.fill(sums, 0, rows.count * sizeof(*sums));
    for (std::size_t first = 0; first < rows.count; first += most) {
        for_each_in_rows(
            queue, "sum frames", std::min(most, rows.count - first), shares,
            SumSamples{samples, tracks, rows.first + first, size, shares, sums + first});
    }
}

void finish_totals_on_gpu(detail::Queue& queue, const stages::FinishTotals& totals) {
    gpu::for_each_index(gpu::stream_queue(queue), "finish a reduction",
                        totals.tracks * totals.groups * totals.length, totals);
}

void join_on_gpu(detail::Queue& queue, const stages::JoinGroups& join, std::size_t cells) {
    gpu::for_each_index(gpu::stream_queue(queue), "join a waterfall's rows", cells, join);
}

}  // namespace twiddle::pipeline
