#include "spectrum/product_store.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"
#include "spectrum/levels.hpp"

namespace twiddle::detail {
namespace {

using stages::Count;

int column_shift(const SpectrumSetup& setup) {
    int shift = 0;
    while (((setup.bins - 1) >> shift) >= setup.products.waterfall.value().max_columns) {
        ++shift;
    }
    return shift;
}

std::size_t count_columns(const SpectrumSetup& setup) {
    return ((setup.bins - 1) >> column_shift(setup)) + 1;
}

std::size_t count_rows(const SpectrumSetup& setup, std::optional<std::uint64_t> frames) {
    const std::size_t wanted = setup.products.waterfall.value().rows;
    return std::min<std::uint64_t>(wanted, frames.value_or(wanted));
}

}  // namespace

void ProductStore::check_size(const SpectrumSetup& setup, std::size_t spectra,
                              std::optional<std::uint64_t> frames) {
    const auto check = [&](const char* what, const char* lines, std::size_t rows,
                           std::size_t columns) {
        if (rows > ProductOptions::max_cells / spectra / columns) {
            throw ArgumentError(concat(spectra, ' ', what, "(s) of ", rows, ' ', lines, " x ",
                                       columns,
                                       " bins would pass the limit of 2^24 cells; use fewer ",
                                       lines, " or a smaller `fft_size`"));
        }
    };
    if (setup.products.waterfall) {
        check("waterfall", "rows", count_rows(setup, frames), count_columns(setup));
    }
    if (setup.products.persistence) {
        check("persistence", "levels", setup.products.persistence->levels, setup.bins);
    }
}

template <class T>
T* ProductStore::add_array(std::size_t count) {
    const std::size_t bytes = channels_ * count * sizeof(T);
    return as<T>(arrays_.emplace_back(target_.backend.allocate(bytes), bytes).first);
}

template <class T>
std::vector<T> ProductStore::download(const T* array, std::size_t count) const {
    std::vector<T> host;
    reserve_in_huge_pages(host, count);
    host.resize(count);
    target_.queue.copy(host.data(), array, count * sizeof(T));
    target_.queue.wait();
    return host;
}

ProductStore::ProductStore(const SpectrumSetup& setup, const pipeline::Target& target,
                           std::optional<std::uint64_t> frames, std::size_t channels)
    : setup_(setup), target_(target), frames_(frames), channels_(channels) {
    check_size(setup, channels, frames);
    peaks_ = add_array<Count>(setup.bins);
    if (setup.products.waterfall) {
        rows_ = count_rows(setup, frames);
        const std::size_t columns = count_columns(setup);
        waterfall_ = {.max = add_array<float>(rows_ * columns),
                      .sum = add_array<double>(rows_ * columns),
                      .frames = add_array<Count>(rows_),
                      .count = rows_,
                      .columns = columns,
                      .column_shift = column_shift(setup),
                      .rotation = static_cast<int>(setup.zero_index())};
    }
    if (setup.products.persistence) {
        set_up_levels(*setup.products.persistence);
    }
    reset();
    target.queue.wait();
}

void ProductStore::set_up_levels(const PersistenceOptions& options) {
    constexpr double headroom = 10;
    const double top =
        std::round((decibels(setup_.unit()) + headroom - options.edge) / options.step);
    low_ = options.low.value_or(options.edge +
                                (top - static_cast<double>(options.levels)) * options.step);
    persistence_ = {
        .counts = add_array<Count>(options.levels * setup_.bins),
        .bins = static_cast<int>(setup_.bins),
        .levels = static_cast<int>(options.levels),
        .levels_per_octave = static_cast<float>(decibels(2) / options.step),
        .level_of_one = static_cast<float>((decibels(setup_.gain()) - low_) / options.step),
        .has_tracks = channels_ > 1};
}

void ProductStore::reset() {
    for (const auto& [memory, bytes] : arrays_) {
        target_.queue.fill(memory.get(), 0, bytes);
    }
    waterfall_.per_frame =
        rows_ == 0 ? 0 : static_cast<double>(rows_) / static_cast<double>(frames_.value_or(rows_));
}

std::uint64_t ProductStore::capacity() const {
    return rows_ == 0 || frames_
               ? std::numeric_limits<std::uint64_t>::max()
               : static_cast<std::uint64_t>(static_cast<double>(rows_) / waterfall_.per_frame);
}

void ProductStore::make_room(std::uint64_t frame, std::uint64_t taken) {
    // One row at least, so that the first push loads the kernel. Loading waits for the card.
    const std::size_t used = std::max<std::size_t>(rows_of(taken), 1);
    std::size_t factor = 1;
    for (; frame >= capacity(); factor *= 2) {
        waterfall_.per_frame /= 2;
    }
    for (std::size_t channel = 0; factor != 1 && channel < channels_; ++channel) {
        pipeline::join_groups(target_, waterfall_.of_track(channel), used, factor);
    }
}

std::size_t ProductStore::rows_of(std::uint64_t frames) const {
    return frames == 0 ? 0 : std::min(waterfall_.group_of(frames - 1) + 1, rows_);
}

std::vector<std::uint64_t> ProductStore::row_boundaries(std::uint64_t frames) const {
    if (!setup_.products.waterfall) {
        return {};
    }
    std::vector<std::uint64_t> samples;
    for (std::size_t row = 0; row < rows_of(frames); ++row) {
        auto frame = static_cast<std::uint64_t>(
            std::max(static_cast<double>(row) / waterfall_.per_frame - 1, 0.0));
        while (waterfall_.group_of(frame) < row) {
            ++frame;
        }
        samples.push_back(frame * setup_.hop);
    }
    samples.push_back(frames * setup_.hop);
    return samples;
}

Waterfall ProductStore::read_waterfall(const Traces& traces, std::uint64_t frames,
                                       std::size_t channel) const {
    const stages::Groups groups = waterfall_.of_track(channel);
    const std::size_t rows = rows_of(frames);
    const std::size_t columns = groups.columns;
    Waterfall waterfall;
    waterfall.bins_per_column = std::size_t{1} << waterfall_.column_shift;
    for (std::size_t first = 0; first < setup_.bins; first += waterfall.bins_per_column) {
        const std::size_t last = std::min(first + waterfall.bins_per_column, setup_.bins) - 1;
        waterfall.frequency.push_back((traces.frequency[first] + traces.frequency[last]) / 2);
    }
    waterfall.first_sample = row_boundaries(frames);
    std::ranges::copy(download(groups.frames, rows), std::back_inserter(waterfall.frames));

    const std::vector<float> max = download(groups.max, rows * columns);
    waterfall.mean = download(groups.sum, rows * columns);
    reserve_in_huge_pages(waterfall.max, max.size());
    waterfall.max.resize(max.size());
    const double gain = setup_.gain();
    for (std::size_t row = 0, cell = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column, ++cell) {
            const std::size_t terms = waterfall.frames[row] * groups.bins_in(column, setup_.bins);
            const BinLevels levels{gain, static_cast<double>(terms), max[cell],
                                   waterfall.mean[cell]};
            waterfall.max[cell] = levels.max;
            waterfall.mean[cell] = levels.mean;
        }
    }
    return waterfall;
}

void ProductStore::put_in_order(std::span<Count> bins) const {
    std::ranges::rotate(bins, bins.end() - static_cast<std::ptrdiff_t>(setup_.zero_index()));
}

Persistence ProductStore::read_persistence(std::size_t channel) const {
    const auto& options = setup_.products.persistence;
    if (!options) {
        return {};
    }
    std::vector<Count> counts =
        download(persistence_.of_track(static_cast<unsigned>(channel)).counts,
                 options->levels * setup_.bins);
    for (std::size_t level = 0; level < options->levels; ++level) {
        put_in_order(std::span{counts}.subspan(level * setup_.bins, setup_.bins));
    }
    return {low_, options->step, options->levels, setup_.bins, {counts.begin(), counts.end()}};
}

Products ProductStore::read(const Traces& traces, std::uint64_t frames, std::size_t channel) const {
    Products products;
    std::vector<Count> keys = download(peaks_ + channel * setup_.bins, setup_.bins);
    put_in_order(keys);
    for (const Count key : keys) {
        products.max_sample.push_back(stages::Reduce::frame_of_key(key) * setup_.hop);
    }
    if (setup_.products.waterfall) {
        products.waterfall = read_waterfall(traces, frames, channel);
    }
    products.persistence = read_persistence(channel);
    return products;
}

}  // namespace twiddle::detail
