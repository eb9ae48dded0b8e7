#include "fft/engine.hpp"
#include "spectrum/engine.hpp"
#include "stream/processor.hpp"

namespace twiddle::detail {
namespace {

/// Up to this size, a kernel that works straight on pinned memory beats two copies around it.
constexpr std::size_t largest_direct_block = mebibyte;

class FftProcessor final : public Processor {
public:
    FftProcessor(FftProblem problem, Direction direction, std::size_t rows, Backend& backend,
                 Queue& queue)
        : direction_(direction), rows_(rows) {
        layout_.input_bytes = rows * problem.input_bytes(direction, false);
        layout_.output_bytes = rows * problem.output_bytes(direction, false);
        problem.wants_one_pass = true;
        engine_ = make_fft_engine(problem, backend, queue);
        engine_->reserve(direction, rows);
        layout_.reads_host =
            engine_->is_one_pass(direction) && layout_.input_bytes <= largest_direct_block;
        layout_.writes_host = layout_.reads_host;
    }

    [[nodiscard]] Layout layout() const override { return layout_; }

    std::uint64_t run(const std::byte* in, std::byte* out, bool /*follows_a_gap*/) override {
        engine_->run({direction_, in, out, rows_});
        return 0;
    }

private:
    Direction direction_;
    std::size_t rows_;
    Layout layout_;
    std::unique_ptr<FftEngine> engine_;
};

class SpectrumProcessor final : public Processor {
public:
    SpectrumProcessor(const SpectrumChannelOptions& options, Backend& backend, Queue& queue)
        : setup_(options.spectrum),
          block_bytes_(checked_product(options.block_samples, setup_.sample_bytes)),
          engine_(setup_, {backend, queue}),
          framer_(setup_.framing, setup_.sample_bytes, 0, backend, queue) {}

    [[nodiscard]] Layout layout() const override {
        return {block_bytes_, PackedTotals::bytes(setup_.bins), false, true};
    }

    std::uint64_t run(const std::byte* in, std::byte* out, bool follows_a_gap) override {
        if (follows_a_gap) {
            framer_.reset();
        }
        framer_.push(in, block_bytes_,
                     [this](const pipeline::StoredPiece& piece, pipeline::Frames whole) {
                         engine_.accumulate(piece, whole);
                     });
        const std::uint64_t frames = engine_.pack_totals(out);
        engine_.reset();
        return frames;
    }

    void check_kind(const ElementKind& kind) const override {
        kind.check(setup_.options.format, "spectrum");
    }

    [[nodiscard]] Traces traces(const std::byte* out, std::uint64_t frames) const override {
        return setup_.traces({const_cast<std::byte*>(out), setup_.bins}, frames, 0);
    }

private:
    SpectrumSetup setup_;
    std::size_t block_bytes_;
    SpectrumEngine engine_;
    pipeline::Framer framer_;
};

}  // namespace

MakeProcessor fft_processor(const FftChannelOptions& options, bool real_input, bool real_output,
                            bool is_double) {
    if (options.rows == 0) {
        throw ArgumentError("a channel's block must have at least one row");
    }
    if (real_input && options.direction == Direction::inverse) {
        throw ArgumentError(
            "a channel from real to complex is a forward one; swap its types for the inverse");
    }
    const Direction direction = real_output ? Direction::inverse : options.direction;
    return [=](Backend& backend, Queue& queue) {
        const FftProblem problem =
            checked_problem({options.shape, options.norm, options.rows}, real_input || real_output,
                            is_double, backend.info());
        return std::make_unique<FftProcessor>(problem, direction, options.rows, backend, queue);
    };
}

MakeProcessor spectrum_processor(const SpectrumChannelOptions& options) {
    if (options.block_samples < options.spectrum.frame_samples()) {
        throw ArgumentError(
            concat("a block of ", options.block_samples, " samples is shorter than the ",
                   options.spectrum.frame_samples(), " of one frame; raise block_samples"));
    }
    if (options.spectrum.channels != 1) {
        throw ArgumentError(
            "a channel takes one stream of samples; use a Spectrum for interleaved `channels`");
    }
    if (options.spectrum.stream != nullptr) {
        throw ArgumentError("a channel has streams of its own; leave the stream unset");
    }
    return [=](Backend& backend, Queue& queue) {
        return std::make_unique<SpectrumProcessor>(options, backend, queue);
    };
}

}  // namespace twiddle::detail
