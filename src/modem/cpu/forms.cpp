// The modem's sources and sinks on the CPU. They move runs of neighbouring carriers at a time.
#include "modem/cpu/forms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "core/cpu_backend.hpp"
#include "modem/cpu/kernels.hpp"
#include "modem/tables.hpp"

namespace twiddle::modem {
namespace {

using detail::HostArray;
using pipeline::FrameId;
using pipeline::Reader;
using pipeline::Stored;
using pipeline::Writer;

static_assert(std::endian::native == std::endian::little, "groups are moved as 64-bit words");
static_assert(carrier_padding <= pipeline::frame_padding, "the kernels read past a frame's end");

std::span<const CarrierRun> runs_of(const Tables& tables) {
    return {tables.runs, static_cast<std::size_t>(tables.run_count)};
}

class MapReader final : public Reader {
public:
    MapReader(const MapCarriers& stage, std::size_t size)
        : stage_(stage), labels_(size + 2 * group_labels) {}

    Stored read(FrameId frame, float* line, bool /*takes_integers*/) override {
        const Symbol symbol{stage_, frame};
        const Tables& tables = stage_.tables;
        const SymbolGroups groups = symbol.in_groups();
        const auto* const bytes = symbol.input<std::uint8_t>();
        std::uint8_t* const labels = labels_.data();
        for (int group = 0; group < groups.count(); ++group) {
            const std::uint64_t word = groups.load(bytes, group);
            std::memcpy(labels + group * group_labels, &word, sizeof(word));
        }
        auto* const bins = reinterpret_cast<Value*>(line);
        const Value* const points = tables.points;
        if (tables.carriers != tables.size) {
            std::copy_n(points + symbol.fixed_points(), tables.size, bins);
        }
        for (const CarrierRun& run : runs_of(tables)) {
            const std::uint8_t* const first = labels + groups.lead() + run.carrier;
            std::transform(first, first + run.count, bins + run.bin,
                           [points](std::uint8_t label) { return points[label]; });
        }
        return {line};
    }

private:
    const MapCarriers& stage_;
    HostArray<std::uint8_t> labels_;
};

class BodyReader final : public Reader {
public:
    explicit BodyReader(const DropPrefix& stage) : stage_(stage) {}

    Stored read(FrameId frame, float* /*line*/, bool /*takes_integers*/) override {
        return {stage_.body(frame)};
    }

private:
    const DropPrefix& stage_;
};

class PrefixWriter final : public Writer {
public:
    explicit PrefixWriter(const AddPrefix& stage) : stage_(stage) {}

    float* destination(FrameId frame) override {
        const Symbol symbol{stage_, frame};
        return &symbol.output<Value>()[symbol.place().body].re;
    }

    void write(FrameId frame, const float* values) override {
        const Symbol symbol{stage_, frame};
        const Place place = symbol.place();
        Value* const body = symbol.output<Value>() + place.body;
        const int size = stage_.tables.size;
        if (values != &body->re) {
            std::copy_n(reinterpret_cast<const Value*>(values), size, body);
        }
        std::copy_n(body + size - place.prefix, place.prefix, body - place.prefix);
    }

private:
    const AddPrefix& stage_;
};

/// Picks a symbol's carriers out of its bins.
class CarrierPicker {
public:
    explicit CarrierPicker(std::size_t size) : picked_(size + carrier_padding) {}

    [[nodiscard]] Carriers pick(const Symbol& symbol, const float* values) const {
        const auto* const bins = reinterpret_cast<const Value*>(values);
        const std::span runs = runs_of(symbol.tables);
        if (runs.size() == 1) {
            return {bins + runs.front().bin, symbol.weights(), symbol.tables.carriers};
        }
        for (const CarrierRun& run : runs) {
            std::copy_n(bins + run.bin, run.count, picked_.data() + run.carrier);
        }
        return {picked_.data(), symbol.weights(), symbol.tables.carriers};
    }

private:
    HostArray<Value> picked_;
};

class BitWriter final : public Writer {
public:
    BitWriter(const SymbolStage& stage, std::size_t size, bool equalizes)
        : stage_(stage),
          picker_(size),
          flat_weights_(equalizes ? 0 : size + carrier_padding),
          labels_(size + 2 * carrier_padding) {
        std::ranges::fill(flat_weights_.span(), stage.tables.flat_weight);
    }

    void write(FrameId frame, const float* values) override {
        const Symbol symbol{stage_, frame};
        const Alphabet& alphabet = stage_.tables.alphabet;
        Carriers carriers = picker_.pick(symbol, values);
        if (!flat_weights_.span().empty()) {
            carriers.weights = flat_weights_.data();
        }
        const SymbolGroups groups = symbol.out_groups();
        kernels_.decide(alphabet, carriers, labels_.data() + groups.lead());
        pack(groups, alphabet.bits, symbol.output<std::uint8_t>(), symbol.is_last());
    }

private:
    /// Most groups are written as a whole word, whose excess the next ones overwrite.
    void pack(const SymbolGroups groups, int bits, std::uint8_t* bytes, bool is_last) const {
        const std::uint8_t* const labels = labels_.data();
        const auto word = [labels](int group) {
            std::uint64_t value = 0;
            std::memcpy(&value, labels + group * group_labels, sizeof(value));
            return value;
        };
        const int last_wide = groups.whole_count() - (group_labels + bits - 1) / bits;
        groups.store(bytes, 0, word(0), is_last);
        int group = 1;
        for (; group <= last_wide; ++group) {
            const std::uint64_t packed = pack_labels(word(group), bits);
            std::memcpy(bytes + groups.offset(group), &packed, sizeof(packed));
        }
        for (; group < groups.count(); ++group) {
            groups.store(bytes, group, word(group), is_last);
        }
    }

    const SymbolStage& stage_;
    CpuKernels kernels_ = cpu_kernels();
    CarrierPicker picker_;
    HostArray<Value> flat_weights_;
    HostArray<std::uint8_t> labels_;
};

class ValueWriter final : public Writer {
public:
    ValueWriter(const DemapValues& stage, std::size_t size) : stage_(stage), picker_(size) {}

    void write(FrameId frame, const float* values) override {
        const Symbol symbol{stage_, frame};
        const Carriers carriers = picker_.pick(symbol, values);
        const Alphabet& alphabet = stage_.tables.alphabet;
        if (stage_.batch.job == Job::soft) {
            kernels_.soften(alphabet, carriers, symbol.strengths(), stage_.batch.inverse_variance,
                            symbol.output<float>() + stage_.first_of(symbol));
            return;
        }
        std::transform(
            carriers.values, carriers.values + carriers.count, carriers.weights,
            symbol.output<Value>() + stage_.first_of(symbol),
            [unit = alphabet.unit](Value value, Value weight) { return value * weight * unit; });
    }

private:
    const DemapValues& stage_;
    CpuKernels kernels_ = cpu_kernels();
    CarrierPicker picker_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const MapCarriers& stage, std::size_t length) {
    return std::make_unique<MapReader>(stage, length);
}

std::unique_ptr<Reader> make_reader(const DropPrefix& stage, std::size_t /*length*/) {
    return std::make_unique<BodyReader>(stage);
}

std::unique_ptr<Writer> make_writer(const AddPrefix& stage, std::size_t /*length*/) {
    return std::make_unique<PrefixWriter>(stage);
}

template <bool Equalize>
std::unique_ptr<Writer> make_writer(const Demap<Equalize>& stage, std::size_t length) {
    return std::make_unique<BitWriter>(stage, length, Equalize);
}

template std::unique_ptr<Writer> make_writer(const Demap<true>&, std::size_t);
template std::unique_ptr<Writer> make_writer(const Demap<false>&, std::size_t);

std::unique_ptr<Writer> make_writer(const DemapValues& stage, std::size_t length) {
    return std::make_unique<ValueWriter>(stage, length);
}

}  // namespace twiddle::modem
