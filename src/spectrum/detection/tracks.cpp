#include "spectrum/detection/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace twiddle::detail {
namespace {

constexpr Index head_rows = 256;
constexpr Index edge_rows = 8;

double width(const Band& band) {
    return band.high - band.low;
}

/// It is negative if the bands lie apart.
double overlap(const Band& a, const Band& b) {
    return std::min(a.high, b.high) - std::max(a.low, b.low);
}

double difference(std::uint64_t a, std::uint64_t b) {
    return a > b ? static_cast<double>(a - b) : -static_cast<double>(b - a);
}

bool within(double a, double b, double factor) {
    return a <= factor * b && b <= factor * a;
}

bool touch(const Track& a, const Track& b) {
    return shared(a.rows, b.rows).size() >= 0;
}

Extent head_of(Extent rows) {
    return {rows.first, std::min(rows.last, rows.first + head_rows)};
}

Extent tail_of(Extent rows) {
    return {std::max(rows.first, rows.last - edge_rows), rows.last};
}

/// The columns from one end of a spectrum that hold 0.5% of its power.
template <class Iterator>
double outskirts(const Iterator& first, const Iterator& last) {
    double left = 0.005 * std::accumulate(first, last, 0.0);
    Iterator at = first;
    for (; at != last && *at < left; ++at) {
        left -= *at;
    }
    return left > 0 && at != last ? static_cast<double>(at - first) + left / *at : 0;
}

/// How many rows at one end of an envelope the signal does not fill. The rows in which an edge
/// shows hold a share of the full power, and those shares add up to the time for which it was on.
template <class Iterator>
double unfilled_rows(Iterator first, Index rows, Index frame_rows) {
    const Iterator last = first + std::min(rows, edge_rows);
    const double sum = std::accumulate(first, last, 0.0);
    const double full = std::inner_product(first, last, first, 0.0) / sum;
    double unfilled = 0;
    for (; first != last && frame_rows > 0 && sum > 0 && *first < full; ++first) {
        unfilled += 1 - std::max(*first, 0.0) / full;
        frame_rows -= *first > full / 100 ? 1 : 0;
    }
    return unfilled;
}

/// The correlation of two envelopes inside these rows, or zero if chance could have made it. There
/// is none if they are too short or too steady to show one.
std::optional<double> correlation(const Profile& a, const Profile& b, Extent rows) {
    const auto count = static_cast<double>(rows.size());
    if (count < 6) {
        return std::nullopt;
    }
    double sum_a = 0;
    double sum_b = 0;
    double square_a = 0;
    double square_b = 0;
    double product = 0;
    double greatest = 0;
    for (Index row = rows.first; row < rows.last; ++row) {
        sum_a += a.at(row);
        sum_b += b.at(row);
        square_a += a.at(row) * a.at(row);
        square_b += b.at(row) * b.at(row);
        product += a.at(row) * b.at(row);
        greatest = std::max(greatest, a.at(row) * b.at(row));
    }
    const double spread_a = square_a - sum_a * sum_a / count;
    const double spread_b = square_b - sum_b * sum_b / count;
    // Steady tones vary by less than this, and only as their leakage beats.
    if (spread_a <= 0.003 * square_a || spread_b <= 0.003 * square_b) {
        return std::nullopt;
    }
    const double covariance = product - sum_a * sum_b / count;
    // One click that crosses both says nothing.
    if (count >= 32 && covariance > 0 && 5 * (greatest - product / count) > covariance) {
        return std::nullopt;
    }
    const double value = covariance / std::sqrt(spread_a * spread_b);
    return std::abs(value) > std::max(std::tanh(3.5 / std::sqrt(count - 3)), 0.25) ? value : 0;
}

/// The correlation of two tracks' powers while both last, away from their edges.
std::optional<double> correlation(const Track& a, const Track& b, Index frame_rows) {
    return correlation(a.head, b.head,
                       {std::max(a.rows.first, b.rows.first) + frame_rows,
                        std::min(a.head.last(), b.head.last()) - frame_rows});
}

}  // namespace

void Tracker::refresh(Track& track) const {
    const std::vector<double>& spectrum = track.spectrum.values;
    track.band = {
        static_cast<double>(track.spectrum.first) + outskirts(spectrum.begin(), spectrum.end()),
        static_cast<double>(track.spectrum.last()) - outskirts(spectrum.rbegin(), spectrum.rend())};
    track.power = std::accumulate(spectrum.begin(), spectrum.end(), 0.0) / track.box_rows;
    const auto unfilled = [&](const auto& first) {
        return options_.row_samples * unfilled_rows(first, track.rows.size(), options_.frame_rows);
    };
    track.lead = track.cut_at_start ? 0 : unfilled(track.head.values.begin());
    track.trail = track.cut_at_end ? 0 : unfilled(track.tail.values.rbegin());
}

void Tracker::join(Track& track, const Track& other) const {
    if (other.rows.first < track.rows.first) {
        track.rows.first = other.rows.first;
        track.first_sample = other.first_sample;
        track.cut_at_start = other.cut_at_start;
    }
    if (other.rows.last > track.rows.last) {
        track.rows.last = other.rows.last;
        track.end_sample = other.end_sample;
        track.cut_at_end = other.cut_at_end;
        track.goes_on = other.goes_on;
        track.steady = other.steady;
    }
    track.energy += other.energy;
    track.cells += other.cells;
    track.box_rows =
        std::min(track.box_rows + other.box_rows, static_cast<double>(track.rows.size()));
    track.noise += other.noise;
    track.spectrum += other.spectrum;
    track.head.resize(head_of(track.rows));
    track.head.add(other.head);
    track.tail.resize(tail_of(track.rows));
    track.tail.add(other.tail);
    refresh(track);
}

/// Whether two tracks are one signal that pauses, fades, drifts or shifts its frequency.
bool Tracker::continues(const Track& a, const Track& b) const {
    const double common = overlap(a.band, b.band);
    if (common < -32 * options_.lobe) {
        return false;
    }
    const Track& early = a.end_sample < b.end_sample ? a : b;
    const Track& late = a.end_sample < b.end_sample ? b : a;
    const double unseen = difference(late.first_sample, early.end_sample);
    const double pause = unseen + early.trail + late.lead;
    const double wider = std::max(width(a.band), width(b.band));
    if (unseen > 0 && pause >= options_.min_gap) {
        return late.first_sample <= early.hidden_until && common > 0.4 * wider &&
               within(a.density(), b.density(), 4);
    }
    if (a.steady || b.steady) {
        return unseen >= 0 && common > wider / 5 && within(a.power, b.power, 6);
    }
    if (common > 0.4 * wider) {
        return within(a.density(), b.density(), 30);
    }
    // A chirp goes on at the next frequency, and slow FSK leaves one tone just as it starts
    // another.
    const bool are_tones = std::max(a.box_width(), b.box_width()) < 3 * options_.lobe &&
                           std::min(a.rows.size(), b.rows.size()) > options_.frame_rows;
    const double rows_apart = std::abs(pause) / options_.row_samples;
    if (within(a.power, b.power, 2) &&
        std::max(a.rows.size(), b.rows.size()) > 2 * options_.frame_rows &&
        ((rows_apart < 2 && common > -2 * options_.lobe) || (rows_apart < 1 && are_tones))) {
        return true;
    }
    const bool in_turn = pause > -2 * options_.row_samples;
    const bool adjoin = common > -options_.lobe / 2 ||
                        (in_turn && shared(a.spectrum.extent(), b.spectrum.extent()).size() >= 0);
    // A carrier that crosses a packet has none of its edges, but one tone of FSK does.
    const bool is_nested = common > 0.75 * std::min(width(a.band), width(b.band));
    return adjoin && within(a.power, b.power, 5) &&
           (within(a.density(), b.density(), 5) || (is_nested && (in_turn || share_an_edge(a, b))));
}

bool Tracker::share_an_edge(const Track& a, const Track& b) const {
    return (std::abs(a.rows.first - b.rows.first) <= options_.frame_rows && !a.cut_at_start) ||
           (std::abs(a.rows.last - b.rows.last) <= options_.frame_rows &&
            !(a.cut_at_end || a.goes_on || b.goes_on));
}

/// Whether two tracks start and end together, other than with the input.
bool Tracker::coincide(const Track& a, const Track& b) const {
    const Index slack = options_.frame_rows + std::min<Index>(a.rows.size() / 16, 8);
    return std::abs(a.rows.first - b.rows.first) <= slack &&
           std::abs(a.rows.last - b.rows.last) <= slack &&
           !(a.cut_at_start && a.cut_at_end && b.cut_at_start && b.cut_at_end);
}

/// Whether two tracks are parts of one signal's band: the sides of a notch, or the tones of FSK,
/// of which one is strong whenever the other is weak.
bool Tracker::are_parts(const Track& a, const Track& b) const {
    const double gap = -overlap(a.band, b.band);
    if (a.steady || b.steady || gap > 80 * options_.lobe) {
        return false;
    }
    if (coincide(a, b) && gap < (width(a.band) + width(b.band)) / 24 + options_.lobe / 4 &&
        within(a.density(), b.density(), 30)) {
        return !(a.goes_on && a.cut_at_start);
    }
    const Track& whole = a.rows.size() > b.rows.size() ? a : b;
    const Track& part = a.rows.size() > b.rows.size() ? b : a;
    if (!within(a.power, b.power, 10)) {
        return false;
    }
    if (2 * shared(a.rows, b.rows).size() >= whole.rows.size()) {
        // Each of four tones has a correlation of only -1/3 with the next.
        return correlation(a, b, options_.frame_rows).value_or(0) <
               (gap < 16 * options_.lobe ? 0 : -0.5);
    }
    const Extent rows{whole.rows.first + options_.frame_rows,
                      whole.head.last() - options_.frame_rows};
    return is_during(part, whole) && correlation(a.head, b.head, rows).value_or(0) < -0.6;
}

bool Tracker::is_brief(const Track& track) const {
    return track.box_rows <= static_cast<double>(2 * options_.frame_rows);
}

bool Tracker::is_during(const Track& track, const Track& source) const {
    return track.rows.first + options_.frame_rows >= source.rows.first &&
           track.rows.last - options_.frame_rows <= source.rows.last;
}

/// Whether a track is a bit of a greater one that the boxes of that left out.
bool Tracker::is_leftover(const Track& track, const Track& source) const {
    if (track.energy >= source.energy || !touch(track, source)) {
        return false;
    }
    const double common = overlap(track.band, source.band) + options_.lobe;
    if (is_brief(track) && common > 0 && width(track.band) < width(source.band) + options_.lobe &&
        track.power < 4 * source.power) {
        return true;
    }
    // The column beside a box holds a part of its power, and so may a line of the background.
    const bool is_at_edge =
        track.band.low < source.band.low + 1 || track.band.high > source.band.high - 1;
    const bool is_sliver = (is_at_edge && width(track.band) < options_.lobe + 1) ||
                           (track.steady && width(source.band) < 4 * width(track.band));
    if (is_sliver && common > options_.lobe / 2 &&
        3 * shared(track.rows, source.rows).size() > track.rows.size() &&
        2 * track.density() < source.density()) {
        return true;
    }
    const auto middle = static_cast<Index>(std::midpoint(track.band.low, track.band.high));
    return !track.steady && is_during(track, source) &&
           common > 0.75 * width(track.band) + options_.lobe / 2 &&
           track.density() <
               8 * std::max(source.density(), source.spectrum.at(middle) / source.box_rows);
}

/// Whether a track is a harmonic, an image, a sideband or the fading end of a stronger one.
bool Tracker::is_product(const Track& track, const Track& source) const {
    if (track.steady || source.steady || track.energy >= source.energy ||
        source.density() < 4 * track.density()) {
        return false;
    }
    const double gap = -overlap(track.band, source.band);
    const bool is_faint = source.density() > 30 * track.density();
    const bool is_slight = source.power > 50 * track.power;
    const auto likeness = [&] { return correlation(track, source, options_.frame_rows); };
    const double noise = track.noise / track.cells;
    if (coincide(source, track) &&
        (is_faint || is_slight || gap < width(track.band) / 4 + options_.lobe)) {
        // A product that is long and well over the noise would follow its source's envelope.
        return track.rows.size() < 64 || track.density() < 10 * noise || gap < 2 * options_.lobe ||
               likeness() != 0.0;
    }
    // A carrier has no skirts, so what is wider than it and lies across it is another signal.
    const bool is_keyed = source.box_rows < static_cast<double>(source.rows.size());
    const bool has_skirts = is_keyed ? source.power > 4 * track.power
                                     : is_slight && width(source.band) > 2 * options_.lobe &&
                                           width(track.band) < 8 * width(source.band);
    const bool adjoins = has_skirts ? gap < options_.lobe / 2 : -gap > width(track.band) / 2;
    const Index outside = track.rows.size() - shared(track.rows, source.rows).size();
    if (is_faint && adjoins && touch(track, source) &&
        outside <= 2 * options_.frame_rows + source.rows.size() / 6) {
        return true;
    }
    // A harmonic that is barely over the noise shows only in bits, during a short packet.
    const bool is_bit = is_slight && is_brief(track) &&
                        source.rows.size() < 32 * track.rows.size() &&
                        track.power * track.box_rows < 200 * noise;
    return is_during(track, source) && (is_bit || likeness() > 0.5);
}

void Tracker::add(Track box) {
    advance(box.first_sample);
    box.tail = box.head;
    box.head.resize(head_of(box.rows));
    box.tail.resize(tail_of(box.rows));
    refresh(box);
    if (box.power <= 0 || box.energy <= 0) {
        return;
    }
    for (std::size_t index = 0; index < tracks_.size();) {
        const Track& other = tracks_[index];
        const bool is_young = box.rows.size() <= 2 * head_rows;
        if (!other.closed && (continues(other, box) || (is_young && are_parts(other, box)))) {
            join(box, tracks_[index]);
            tracks_.erase(tracks_.begin() + static_cast<Index>(index));
            index = 0;
        } else {
            ++index;
        }
    }
    tracks_.push_back(std::move(box));
}

/// The last sample at which a track could come out from under a stronger and wider one, or zero.
std::uint64_t Tracker::end_of_cover(const Track& track) const {
    std::uint64_t end = 0;
    const Index slack = options_.frame_rows;
    for (const Track& other : tracks_) {
        if (other.rows.first > track.rows.first && other.rows.first <= track.rows.last + slack &&
            other.rows.last > track.rows.last && other.density() > track.density() &&
            width(other.band) > 2 * width(track.band) &&
            overlap(other.band, track.band) > width(track.band) / 2) {
            end = std::max(
                end, other.end_sample + static_cast<std::uint64_t>(static_cast<double>(slack) *
                                                                   options_.row_samples));
        }
    }
    return end;
}

void Tracker::close(std::size_t index) {
    Track& track = tracks_[index];
    track.closed = true;
    bool is_own = true;
    for (Track& other : tracks_) {
        if (is_leftover(track, other)) {
            is_own = false;
            if (!other.closed && !other.steady && !track.steady &&
                (is_brief(track) || is_during(track, other))) {
                join(other, track);
                return;
            }
        }
        is_own = is_own && !is_product(track, other);
    }
    if (!is_own) {
        return;
    }
    for (Track& other : tracks_) {
        if (!other.closed && are_parts(track, other)) {
            join(other, track);
            return;
        }
    }
    bursts_.push_back(track);
}

void Tracker::advance(std::uint64_t sample) {
    if (sample <= now_) {
        return;
    }
    now_ = sample;
    const double frame = options_.row_samples * static_cast<double>(options_.frame_rows);
    const double wait = options_.min_gap + frame;
    const auto age = [&](const Track& track) {
        return sample == UINT64_MAX ? HUGE_VAL : difference(sample, track.end_sample);
    };
    // The weakest go first, so that each meets its source before that is joined to another.
    std::vector<std::size_t> due;
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
        Track& track = tracks_[index];
        if (!track.closed && age(track) > wait) {
            if (sample > track.hidden_until) {
                track.hidden_until = end_of_cover(track);
            }
            if (sample > track.hidden_until) {
                due.push_back(index);
            }
        }
    }
    std::ranges::stable_sort(due, {}, [&](std::size_t index) { return tracks_[index].energy; });
    for (const std::size_t index : due) {
        close(index);
    }
    std::erase_if(tracks_, [&](const Track& track) {
        return track.closed && age(track) > wait + frame + edge_rows * options_.row_samples;
    });
}

std::vector<Track> Tracker::take_bursts() {
    return std::exchange(bursts_, {});
}

}  // namespace twiddle::detail
