#include "compose/segment_runner.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "twiddle/pipeline_plan.hpp"

namespace twiddle::compose {
namespace {

namespace stages = detail::stages;
using detail::checked_product;
using Sink = Segment::Sink;

template <class T>
stages::Piece<T> piece_at(std::byte* data, std::uint64_t begin, std::uint64_t count) {
    return {reinterpret_cast<T*>(data), static_cast<std::int64_t>(begin),
            static_cast<std::int64_t>(begin + count)};
}

}  // namespace

SegmentRunner::SegmentRunner(const detail::PipelineStages& stages, const Segment& segment,
                             const pipeline::Target& target)
    : segment_(segment),
      target_(target),
      unit_(segment.sink == Sink::short_groups ? segment.number : 1),
      work_(target.backend, target.queue),
      carry_(target.backend, target.queue) {
    rebuild(stages);
}

void SegmentRunner::rebuild(const detail::PipelineStages& stages) {
    runner_ = std::make_unique<pipeline::Runner>(make_list(stages, segment_), target_,
                                                 pipeline::empty_catalog);
}

std::size_t SegmentRunner::values_from(std::size_t samples, bool is_last) const {
    return segment_.values_from(samples_ + samples, is_last) -
           segment_.values_from(samples_, false);
}

SegmentRunner::Span SegmentRunner::span_of(const Piece& piece) const {
    const auto frames_in = [this](std::uint64_t samples) {
        return segment_.framing.frames_in(samples) / unit_ * unit_;
    };
    return {checked_product(piece.rows, segment_.rows_after / segment_.rows_before),
            frames_in(samples_), frames_in(samples_ + piece.samples),
            values_from(piece.samples, piece.is_last), samples_ == 0 && piece.is_last};
}

SegmentRunner::Places SegmentRunner::places_of(const Span& span) const {
    const std::size_t rows =
        segment_.is_last && segment_.sink != Sink::join ? segment_.rows_after : 1;
    return {rows * segment_.length, {rows * span.values, segment_.length, stages::Divisor{rows}}};
}

std::size_t SegmentRunner::groups_of(const Span& span) const {
    return segment_.sink == Sink::all_frames ? 1 : span.values / segment_.length + 1;
}

std::size_t SegmentRunner::reach_of(std::uint64_t frames) const {
    return pipeline::Framing{segment_.length, segment_.number}.span_of(frames) -
           segment_.values_from(samples_, false);
}

void SegmentRunner::prepare(const Piece& piece) {
    const Span span = span_of(piece);
    if (segment_.sink == Sink::signal) {
        return;
    }
    const std::uint64_t frames = std::max<std::uint64_t>(span.end_frame - span.first_frame, 1);
    if (span.tracks > PipelineOptions::max_frames / frames) {
        throw ArgumentError(detail::concat("one call takes at most ", PipelineOptions::max_frames,
                                           " frames, not ", frames, " in each of ", span.tracks,
                                           " rows; give the samples in smaller pieces"));
    }
    const std::size_t row_bytes = checked_product(span.tracks, segment_.value_bytes());
    if (segment_.sink == Sink::long_groups || segment_.sink == Sink::all_frames) {
        const std::size_t totals = checked_product(2 * row_bytes, segment_.length);
        work_.reserve(checked_product(totals, groups_of(span)));
        carry_.reserve(span.is_whole ? 0 : totals);
    } else if (segment_.sink == Sink::overlap_add && !span.is_whole) {
        work_.reserve(checked_product(row_bytes, reach_of(span.end_frame)));
        carry_.reserve(checked_product(row_bytes, segment_.length));
    }
    if (!span.is_whole && !framer_) {
        framer_.emplace(segment_.framing, segment_.input.format.sample_bytes(), 0, target_.backend,
                        target_.queue, piece.rows);
    }
}

void SegmentRunner::take(const Piece& piece, const Results& results) {
    segment_.is_real ? take_as<float>(piece, results) : take_as<stages::Value>(piece, results);
    piece.is_last ? reset() : void(samples_ += piece.samples);
}

void SegmentRunner::reset() {
    samples_ = 0;
    if (framer_) {
        framer_->reset();
    }
}

void SegmentRunner::run(const Piece& piece, std::size_t tracks) {
    const auto consume = [&](const pipeline::StoredPiece& stored, pipeline::Frames frames) {
        runner_->get<stages::Samples>().piece = stored;
        runner_->run(frames, tracks);
    };
    if (samples_ == 0 && piece.is_last) {
        consume({piece.data, 0, static_cast<std::int64_t>(piece.samples), piece.samples},
                {0, span_of(piece).end_frame});
    } else {
        framer_->push(piece.data, piece.samples * segment_.input.format.sample_bytes(), consume);
    }
    runner_->flush();
}

template <class T>
void SegmentRunner::take_as(const Piece& piece, const Results& results) {
    const Span span = span_of(piece);
    const auto [hop, pitches] = places_of(span);
    auto* const floats = reinterpret_cast<float*>(results.values);
    switch (segment_.sink) {
        case Sink::rows:
        case Sink::join: {
            auto& store = runner_->get<stages::Store<T>>();
            store.hop = hop;
            store.piece = piece_at<T>(results.values, span.first_frame * hop,
                                      (span.end_frame - span.first_frame) * hop);
            store.pitches = pitches;
            return run(piece, span.tracks);
        }
        case Sink::peaks:
            runner_->get<stages::Peak>() = {span.first_frame, hop, pitches, floats,
                                            reinterpret_cast<stages::Count*>(results.indices)};
            return run(piece, span.tracks);
        case Sink::short_groups: {
            auto& sink = runner_->get<stages::Accumulate<T>>();
            sink = {sink.how,
                    true,
                    stages::Divisor{unit_},
                    span.first_frame,
                    hop,
                    pitches,
                    segment_.is_mean ? 1 / static_cast<float>(unit_) : 1,
                    floats};
            return run(piece, span.tracks);
        }
        case Sink::long_groups:
        case Sink::all_frames: return gather_in_parts<T>(piece, span, floats);
        case Sink::overlap_add: return overlap_add<T>(piece, span, results.values);
        case Sink::signal: break;
    }
    const std::size_t count = piece.rows * piece.samples;
    runner_->get<stages::Samples>().piece = {piece.data, 0, static_cast<std::int64_t>(count)};
    runner_->get<stages::Store<T>>().piece = piece_at<T>(results.values, 0, count);
    runner_->run({0, detail::divide_up(count, segment_.length)});
}

template <class T>
void SegmentRunner::gather_in_parts(const Piece& piece, const Span& span, float* results) {
    constexpr std::size_t parts = stages::Accumulate<T>::parts;
    const bool takes_all = segment_.sink == Sink::all_frames;
    const std::size_t every = takes_all ? stages::Divisor::largest : segment_.number;
    const std::size_t groups = groups_of(span);
    const std::size_t row_bytes = segment_.length * parts * sizeof(stages::Total);
    std::byte* const totals = work_.use();
    detail::Queue& queue = target_.queue;
    queue.fill(totals, 0, span.tracks * groups * row_bytes);
    if (span.first_frame != 0) {
        queue.copy_rows(totals, groups * row_bytes, carry_.use(), row_bytes, row_bytes,
                        span.tracks);
    }

    auto& sink = runner_->get<stages::Accumulate<T>>();
    sink = {.how = sink.how,
            .every = stages::Divisor{every},
            .first_frame = takes_all ? span.first_frame : span.first_frame / every * every,
            .hop = segment_.length,
            .pitches = {groups * segment_.length},
            .totals = reinterpret_cast<stages::Total*>(totals)};
    run(piece, span.tracks);

    if (span.values != 0) {
        const auto [hop, pitches] = places_of(span);
        const auto frames = static_cast<double>(takes_all ? span.end_frame : every);
        pipeline::finish_totals(target_,
                                {sink.how,
                                 segment_.is_mean ? 1 / frames : 1,
                                 sink.totals,
                                 groups * segment_.length * parts,
                                 span.tracks,
                                 span.values / segment_.length,
                                 segment_.length * parts,
                                 results,
                                 hop * parts,
                                 {pitches.row * parts, pitches.column * parts, pitches.columns}});
    }
    if (!piece.is_last) {
        queue.copy_rows(carry_.use(), row_bytes, totals + (groups - 1) * row_bytes,
                        groups * row_bytes, row_bytes, span.tracks);
    }
}

template <class T>
void SegmentRunner::overlap_add(const Piece& piece, const Span& span, std::byte* results) {
    const std::size_t reach = reach_of(span.end_frame);
    const std::size_t pitch = reach * sizeof(T);
    const std::size_t carry_pitch = segment_.length * sizeof(T);
    std::byte* const sums = span.is_whole ? results : work_.use();
    detail::Queue& queue = target_.queue;
    queue.fill(sums, 0, span.tracks * pitch);
    queue.copy_rows(sums, pitch, carry_.use(), carry_pitch, reach_of(span.first_frame) * sizeof(T),
                    span.tracks);

    auto& sink = runner_->get<stages::OverlapAdd<T>>();
    sink.piece = piece_at<T>(sums, segment_.values_from(samples_, false), reach);
    sink.pitches = {reach};
    run(piece, span.tracks);

    if (!span.is_whole) {
        const std::size_t given = span.values * sizeof(T);
        queue.copy_rows(results, given, sums, pitch, given, span.tracks);
        queue.copy_rows(carry_.use(), carry_pitch, sums + given, pitch, pitch - given, span.tracks);
    }
}

}  // namespace twiddle::compose
