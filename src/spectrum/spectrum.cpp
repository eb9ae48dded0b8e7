#include "twiddle/spectrum.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/allocation.hpp"
#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "core/staging.hpp"
#include "spectrum/engine.hpp"
#include "spectrum/fetch.hpp"

namespace twiddle {

using detail::concat;
using detail::Exclusive;

struct Spectrum::State {
    static constexpr const char* name = "Spectrum";
    static constexpr std::size_t staging_bytes = 2 * detail::mebibyte;

    State(const Device& device, const SpectrumOptions& options, const ProductOptions& products)
        : setup(options, products),
          backend(device.backend()),
          queue(backend->make_queue(options.stream)),
          target(*backend, *queue),
          store(products.any() ? std::make_unique<detail::ProductStore>(setup, target, std::nullopt,
                                                                        options.channels)
                               : nullptr),
          engine(setup, target, {options.channels, options.channels}),
          framer(setup.framing, options.channels * setup.sample_bytes, 0, *backend, *queue),
          levels(*backend, *queue),
          closer(*queue) {
        if (backend->is_gpu()) {
            staging.emplace(*backend, *queue, staging_bytes);
        }
        reset_detectors();
    }

    void reset_detectors() {
        detectors.clear();
        while (setup.products.bursts && detectors.size() < setup.options.channels) {
            detectors.emplace_back(setup.traces(detail::Totals{setup.bins}, 0),
                                   *setup.products.bursts);
        }
    }

    void check_push(const detail::ElementKind& kind) const {
        kind.check(setup.options.format, "spectrum");
        detail::refuse_capture(*queue, "Spectrum::push");
    }

    void push(const std::byte* data, std::size_t bytes) {
        framer.push(data, bytes,
                    [this](const pipeline::StoredPiece& piece, pipeline::Frames frames) {
                        if (store && frames.end() > store->capacity()) {
                            engine.flush();
                            store->make_room(frames.end() - 1, frames.first);
                        }
                        engine.accumulate(piece, frames, store.get(),
                                          [this](std::size_t channel, const FrameBlock& block) {
                                              detectors[channel].push(block);
                                          });
                    });
    }

    /// Host pieces gather in a pinned slot, so that small ones cost no launch each.
    void stage(detail::Staging& route, std::span<const std::byte> bytes) {
        while (!bytes.empty()) {
            const std::span<std::byte> room = route.slot().subspan(staged);
            const std::size_t count = std::min(room.size(), bytes.size());
            std::memcpy(room.data(), bytes.data(), count);
            staged += count;
            bytes = bytes.subspan(count);
            if (count == room.size()) {
                flush();
            }
        }
    }

    void flush() {
        if (staging && staged != 0) {
            const std::size_t bytes = std::exchange(staged, 0);
            push(staging->send(bytes, framer.misalignment()), bytes);
        }
    }

    void check_channel(std::size_t channel) const {
        if (channel >= setup.options.channels) {
            throw ArgumentError(concat("the spectrum has ", setup.options.channels,
                                       " channel(s), counted from 0, so there is no channel ",
                                       channel));
        }
    }

    detail::Totals totals(std::size_t channel) {
        flush();
        detail::Totals result = merged.empty() ? detail::Totals{setup.bins} : merged[channel];
        result.merge({engine.fetch(channel).get(), setup.bins}, engine.frames());
        return result;
    }

    Traces traces(std::size_t channel) {
        check_channel(channel);
        flush();
        const std::uint64_t unused = framer.end() - setup.framing.span_of(framer.frames());
        return merged.empty() ? setup.traces({engine.fetch(channel).get(), setup.bins},
                                             engine.frames(), unused)
                              : setup.traces(totals(channel), unused);
    }

    std::atomic_flag busy;
    detail::SpectrumSetup setup;
    std::shared_ptr<detail::Backend> backend;
    std::shared_ptr<detail::Queue> queue;
    pipeline::Target target;
    std::unique_ptr<detail::ProductStore> store;
    detail::SpectrumEngine engine;
    pipeline::Framer framer;
    std::optional<detail::Staging> staging;
    std::size_t staged = 0;
    std::vector<detail::Totals> merged;    // from other spectra, for each channel
    std::vector<BurstDetector> detectors;  // for each channel, if there are to be bursts
    detail::Scratch levels;
    detail::QueueCloser closer;
};

Spectrum::Spectrum(const Device& device, const SpectrumOptions& options,
                   const ProductOptions& products)
    : state_(std::make_unique<State>(device, options, products)) {}

Spectrum::Spectrum(Spectrum&& other) noexcept = default;
Spectrum& Spectrum::operator=(Spectrum&& other) noexcept = default;
Spectrum::~Spectrum() = default;

void Spectrum::push_host(std::span<const std::byte> bytes, detail::ElementKind kind) {
    const Exclusive state{state_};
    state->check_push(kind);
    if (auto& staging = state->staging) {
        state->stage(*staging, bytes);
    } else {
        state->push(bytes.data(), bytes.size());
    }
}

void Spectrum::push_device(const detail::Region& region, detail::ElementKind kind) {
    const Exclusive state{state_};
    state->check_push(kind);
    detail::check_device(region, *state->backend);
    state->flush();
    state->push(detail::acquire(region, state->queue, detail::Access::read), region.bytes());
}

Traces Spectrum::traces() {
    return traces_of(0);
}

Products Spectrum::products() {
    return products_of(0);
}

Traces Spectrum::traces_of(std::size_t channel) {
    const Exclusive state{state_};
    return state->traces(channel);
}

Products Spectrum::products_of(std::size_t channel) {
    const Exclusive state{state_};
    const Traces traces = state->traces(channel);
    Products products =
        state->store ? state->store->read(traces, state->framer.frames(), channel) : Products{};
    if (!state->detectors.empty()) {
        products.detection = state->detectors[channel].result();
    }
    return products;
}

Levels Spectrum::levels(std::size_t channel) {
    const Exclusive state{state_};
    state->check_channel(channel);
    state->flush();
    state->engine.flush();
    if (state->merged.empty()) {
        return fetch_levels(state->setup, state->target, state->engine.packed(channel),
                            state->engine.frames(), state->store.get(), channel, state->levels);
    }
    const detail::Totals totals = state->totals(channel);
    const detail::Memory memory =
        state->backend->allocate_pinned(detail::PackedTotals::bytes(state->setup.bins));
    const detail::PackedTotals packed{memory.get(), state->setup.bins};
    totals.copy_to(packed);
    return fetch_levels(state->setup, state->target, packed, totals.frames, nullptr, channel,
                        state->levels);
}

void Spectrum::reset() {
    const Exclusive state{state_};
    detail::refuse_capture(*state->queue, "Spectrum::reset");
    state->staged = 0;
    state->merged.clear();
    state->framer.reset();
    state->engine.reset();
    state->reset_detectors();
    if (state->store) {
        state->store->reset();
    }
}

void Spectrum::merge(Spectrum& other) {
    if (&other == this) {
        throw ArgumentError("a Spectrum cannot be merged with itself");
    }
    const Exclusive state{state_};
    const Exclusive source{other.state_};
    if (state->store || !state->detectors.empty()) {
        throw ArgumentError("a Spectrum with products cannot take another's frames");
    }
    const SpectrumOptions& ours = state->setup.options;
    const SpectrumOptions& theirs = source->setup.options;
    for (const auto& [what, same] : {
             std::pair{"FFT size", ours.fft_size == theirs.fft_size},
             std::pair{"taps", ours.taps == theirs.taps},
             {"kind of sample, real or complex",
              ours.format.is_complex == theirs.format.is_complex},
             {"number of channels", ours.channels == theirs.channels},
             {"window", ours.window == theirs.window},
             {"detrending", ours.detrend == theirs.detrend},
             {"set of traces", ours.traces == theirs.traces},
             {"sample rate", ours.sample_rate == theirs.sample_rate},
             {"centre frequency", ours.center == theirs.center},
         }) {
        if (!same) {
            throw ArgumentError(
                concat("spectra cannot be merged unless they have the same ", what));
        }
    }
    std::vector<detail::Totals> merged;
    for (std::size_t channel = 0; channel < ours.channels; ++channel) {
        merged.push_back(source->totals(channel));
        if (!state->merged.empty()) {
            merged.back().merge(state->merged[channel]);
        }
    }
    state->merged = std::move(merged);
}

const SpectrumOptions& Spectrum::options() const {
    return detail::alive(state_).setup.options;
}

}  // namespace twiddle
