// The modem for any size, as small kernels around the FFT engine. Each has a thread for an element.
#include "core/gpu/elementwise.cuh"
#include "modem/gpu/gaussian.cuh"
#include "modem/gpu/row.cuh"

namespace twiddle::modem {
namespace {

using gpu::StreamQueue;

/// Calls `Step::run(launch, row, that row's values, index)` for `each` indices in every row.
template <class Step, class Arguments>
struct EachInRow {
    Arguments launch;
    Value* values;
    unsigned each;

    __device__ void operator()(std::size_t element) const {
        const unsigned row = static_cast<unsigned>(element) / each;
        Step::run(launch, row, values + std::size_t{row} * launch.tables.size,
                  static_cast<int>(static_cast<unsigned>(element) % each));
    }
};

template <class Step, class Arguments>
void run_step(StreamQueue& queue, const char* operation, const Arguments& launch, Work work,
              int each) {
    gpu::for_each_index(
        queue, operation, work.rows * each,
        EachInRow<Step, Arguments>{launch, work.values, static_cast<unsigned>(each)});
}

struct Map {
    __device__ static void run(const Launch& launch, unsigned index, Value* line, int bin) {
        const Row row{launch, index};
        const int slot = row.tables.slots[bin];
        int entry = row.batch.fixed_points(row.tables, row.symbol) + bin;
        if (slot >= 0) {
            const SymbolGroups groups = row.batch.in_groups(row.tables, row.symbol);
            const int label = groups.lead() + slot;
            const std::uint64_t labels =
                groups.load(row.batch.input<std::uint8_t>(row.channel), label / group_labels);
            entry = static_cast<std::uint8_t>(labels >> (8 * (label % group_labels)));
        }
        line[bin] = row.tables.points[entry];
    }
};

struct Emit {
    __device__ static void run(const Launch& launch, unsigned index, Value* line, int sample) {
        const Row row{launch, index};
        const Place place = row.batch.place(row.tables, row.symbol);
        Value* const target = row.batch.output<Value>(row.channel) + place.body + sample;
        *target = detail::conjugate(line[sample]);
        if (sample >= row.tables.size - place.prefix) {
            *(target - row.tables.size) = detail::conjugate(line[sample]);
        }
    }
};

struct Conjugate {
    __device__ static void run(const Launch& /*launch*/, unsigned /*index*/, Value* line,
                               int sample) {
        line[sample] = detail::conjugate(line[sample]);
    }
};

struct Strip {
    __device__ static void run(const Launch& launch, unsigned index, Value* line, int sample) {
        const Row row{launch, index};
        const std::size_t body = row.batch.place(row.tables, row.symbol).body;
        line[sample] = row.batch.input<Value>(row.channel)[body + sample];
    }
};

struct DemapGroup {
    __device__ static void run(const Launch& launch, unsigned index, Value* line, int group) {
        const Row row{launch, index};
        const Tables& tables = row.tables;
        const SymbolGroups groups = row.batch.out_groups(tables, row.symbol);
        if (group >= groups.count()) {
            return;
        }
        const std::uint64_t labels = decide_eight(tables.alphabet, [&](int byte) {
            const int slot =
                min(max(group * group_labels - groups.lead() + byte, 0), tables.carriers - 1);
            return line[tables.bins[slot]] *
                   (row.batch.job == Job::loopback ? tables.flat_weight : row.weights()[slot]);
        });
        row.store_labels(groups, group, labels);
    }
};

struct DemapValue {
    __device__ static void run(const Launch& launch, unsigned index, Value* line, int value) {
        const Row row{launch, index};
        row.store_value(value, [&](int slot) { return line[row.tables.bins[slot]]; });
    }
};

/// What one bin of one symbol draws.
struct TrialBin {
    const TrialLaunch& launch;
    unsigned symbol;
    int bin;

    [[nodiscard]] __device__ unsigned label() const {
        const int draws = label_draws(launch.tables.size);
        const std::uint64_t labels =
            launch.trials.labels(launch.tables.alphabet, symbol, bin % draws);
        return static_cast<std::uint8_t>(labels >> (8 * (bin / draws)));
    }
    [[nodiscard]] __device__ Value gaussian(Draw kind) const {
        const int draws = gaussian_draws(launch.tables.size);
        const GaussianPair pair = draw_gaussians(launch.trials, kind, symbol, bin % draws);
        return bin < draws ? pair.first : pair.second;
    }
    [[nodiscard]] __device__ Value gain() const {
        return launch.trials.is_rayleigh ? gaussian(Draw::fading) : launch.trials.response[bin];
    }
};

struct DrawPoint {
    __device__ static void run(const TrialLaunch& launch, unsigned symbol, Value* line, int bin) {
        const TrialBin drawn{launch, symbol, bin};
        const unsigned entry = launch.tables.slots[bin] < 0 ? max_labels + bin : drawn.label();
        line[bin] = launch.tables.points[entry] * detail::conjugate(drawn.gain());
    }
};

struct AddNoise {
    __device__ static void run(const TrialLaunch& launch, unsigned symbol, Value* line, int bin) {
        line[bin] = with_noise(line[bin], TrialBin{launch, symbol, bin}.gaussian(Draw::noise),
                               launch.trials.deviation);
    }
};

struct CountErrors {
    __device__ static void run(const TrialLaunch& launch, unsigned symbol, Value* line, int slot) {
        const TrialBin drawn{launch, symbol, launch.tables.bins[slot]};
        const Value levels =
            line[drawn.bin] * zero_forcing(drawn.gain(), launch.tables.flat_weight);
        float i[] = {levels.re};
        float q[] = {levels.im};
        unsigned decided[1];
        decide(launch.tables.alphabet, i, q, decided);
        if (const int errors = __popc(decided[0] ^ drawn.label()); errors != 0) {
            atomicAdd(launch.errors + symbol / launch.trials.block_symbols, errors);
        }
    }
};

}  // namespace

void map_step(StreamQueue& queue, const Launch& launch, Work work) {
    run_step<Map>(queue, "map", launch, work, launch.tables.size);
}

void emit_step(StreamQueue& queue, const Launch& launch, Work work) {
    run_step<Emit>(queue, "add prefixes", launch, work, launch.tables.size);
}

void conjugate_step(StreamQueue& queue, const Launch& launch, Work work) {
    run_step<Conjugate>(queue, "conjugate", launch, work, launch.tables.size);
}

void strip_step(StreamQueue& queue, const Launch& launch, Work work) {
    run_step<Strip>(queue, "drop prefixes", launch, work, launch.tables.size);
}

void demap_step(StreamQueue& queue, const Launch& launch, Work work) {
    const int carriers = launch.tables.carriers;
    const Job job = launch.batch.job;
    if (job == Job::soft || job == Job::points) {
        run_step<DemapValue>(queue, "equalise", launch, work,
                             carriers * (job == Job::soft ? launch.tables.alphabet.bits : 1));
    } else {
        run_step<DemapGroup>(queue, "demap", launch, work, carriers / group_labels + 2);
    }
}

void draw_step(StreamQueue& queue, const TrialLaunch& launch, Work work) {
    run_step<DrawPoint>(queue, "draw symbols", launch, work, launch.tables.size);
}

void noise_step(StreamQueue& queue, const TrialLaunch& launch, Work work) {
    run_step<AddNoise>(queue, "add noise", launch, work, launch.tables.size);
}

void count_step(StreamQueue& queue, const TrialLaunch& launch, Work work) {
    run_step<CountErrors>(queue, "count errors", launch, work, launch.tables.carriers);
}

}  // namespace twiddle::modem
