// Each thread takes a run of symbols, and does all the steps of one while it is in the cache.
#include "modem/engine.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "modem/cpu/kernels.hpp"
#include "modem/cpu/workers.hpp"
#include "modem/tables.hpp"

namespace twiddle::modem {
namespace {

using detail::divide_up;
using detail::HostArray;

static_assert(std::endian::native == std::endian::little, "groups are moved as 64-bit words");

/// Slots whose bins are neighbours.
struct Run {
    int slot;
    int bin;
    int count;
};

/// What the threads share.
struct Plan {
    explicit Plan(const Geometry& shape)
        : geometry(shape), rows(cpu::make_complex_fft<float>(shape.size)) {
        if (shape.spread) {
            columns.emplace(shape.channels, shape.size);
        }
    }

    Geometry geometry;
    std::unique_ptr<cpu::ComplexFft<float>> rows;
    std::optional<cpu::AxisFft<float>> columns;
    CpuKernels kernels = cpu_kernels();
    std::vector<Run> runs;  // of the present call
};

/// One symbol of a channel or, when they are spread, of all channels.
struct Task {
    const Tables& tables;
    const Batch& batch;
    unsigned channel;
    unsigned symbol;
};

class Worker {
public:
    explicit Worker(const Plan& plan)
        : plan_(plan),
          size_(plan.geometry.size),
          height_(static_cast<unsigned>(plan.geometry.height())),
          block_(height_ * size_ + slot_padding),
          carriers_(size_ + slot_padding),
          flat_weights_(size_ + slot_padding),
          labels_(size_ + 2 * slot_padding),
          work_(std::max(plan.rows->work_size(), plan.columns ? plan.columns->work_size() : 0)) {}

    void run(const Task& task) {
        const Job job = task.batch.job;
        const Place place = task.batch.place(task.tables, task.symbol);
        if (job == Job::modulate || job == Job::loopback) {
            for (unsigned row = 0; row < height_; ++row) {
                map(task, row);
            }
            transform_columns();
        }
        for (unsigned row = 0; row < height_; ++row) {
            if (job == Job::modulate) {
                Value* const body = task.batch.output<Value>(task.channel + row) + place.body;
                transform_row(line(row), body, conjugated);
                std::copy_n(body + size_ - place.prefix, place.prefix, body - place.prefix);
            } else if (job == Job::loopback) {
                transform_row(line(row), line(row), conjugated);
                transform_row(line(row), line(row), {});
            } else {
                transform_row(task.batch.input<Value>(task.channel + row) + place.body, line(row),
                              {});
            }
        }
        if (job != Job::modulate) {
            transform_columns();
            for (unsigned row = 0; row < height_; ++row) {
                demap(task, row);
            }
        }
    }

private:
    static constexpr cpu::Gain<float> conjugated{1, -1};

    [[nodiscard]] Value* line(unsigned row) const { return block_.data() + row * size_; }

    void transform_row(const Value* in, Value* out, cpu::Gain<float> gain) const {
        plan_.rows->transform({as_complex(in), {}}, {as_complex(out), gain}, 1, work_.data(),
                              nullptr);
    }

    void transform_columns() const {
        std::complex<float>* const block = as_complex(block_.data());
        for (std::size_t strip = 0; plan_.columns && strip < plan_.columns->strips(); ++strip) {
            plan_.columns->transform({block, {}}, {block, {}}, strip, work_.data());
        }
    }

    void map(const Task& task, unsigned row) const {
        const Tables& tables = task.tables;
        const SymbolGroups groups = task.batch.in_groups(tables, task.symbol);
        const auto* const bytes = task.batch.input<std::uint8_t>(task.channel + row);
        for (int group = 0; group < groups.count(); ++group) {
            const std::uint64_t labels = groups.load(bytes, group);
            std::memcpy(labels_.data() + group * group_labels, &labels, sizeof(labels));
        }
        const Value* const points = tables.points;
        if (tables.carriers != tables.size) {
            std::copy_n(points + task.batch.fixed_points(tables, task.symbol), size_, line(row));
        }
        for (const Run& run : plan_.runs) {
            const std::uint8_t* const first = labels_.data() + groups.lead() + run.slot;
            std::transform(first, first + run.count, line(row) + run.bin,
                           [points](std::uint8_t label) { return points[label]; });
        }
    }

    /// A row's carriers, by slot.
    [[nodiscard]] const Value* gather(unsigned row) const {
        if (plan_.runs.size() == 1) {
            return line(row) + plan_.runs.front().bin;
        }
        for (const Run& run : plan_.runs) {
            std::copy_n(line(row) + run.bin, run.count, carriers_.data() + run.slot);
        }
        return carriers_.data();
    }

    void demap(const Task& task, unsigned row) const {
        const Tables& tables = task.tables;
        const Batch& batch = task.batch;
        const unsigned channel = task.channel + row;
        const std::size_t response = std::size_t{channel} * tables.response_pitch;
        const std::size_t first = task.symbol * static_cast<std::size_t>(tables.carriers);
        Carriers carriers{gather(row), tables.weights + response, tables.carriers};
        if (batch.job == Job::soft) {
            const auto bits = static_cast<std::size_t>(tables.alphabet.bits);
            plan_.kernels.soften(tables.alphabet, carriers, tables.strengths + response,
                                 batch.inverse_variance,
                                 batch.output<float>(channel) + first * bits);
        } else if (batch.job == Job::points) {
            std::transform(carriers.values, carriers.values + carriers.count, carriers.weights,
                           batch.output<Value>(channel) + first,
                           [unit = tables.alphabet.unit](Value value, Value weight) {
                               return value * weight * unit;
                           });
        } else {
            if (batch.job == Job::loopback) {
                std::fill_n(flat_weights_.data(), carriers.count, tables.flat_weight);
                carriers.weights = flat_weights_.data();
            }
            const SymbolGroups groups = batch.out_groups(tables, task.symbol);
            plan_.kernels.decide(tables.alphabet, carriers, labels_.data() + groups.lead());
            pack(groups, tables.alphabet.bits, batch.output<std::uint8_t>(channel),
                 task.symbol + 1 == batch.symbols);
        }
    }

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

    const Plan& plan_;
    std::size_t size_;
    unsigned height_;
    HostArray<Value> block_;
    HostArray<Value> carriers_;
    HostArray<Value> flat_weights_;
    HostArray<std::uint8_t> labels_;
    HostArray<float> work_;
};

class CpuModem final : public ModemEngine {
public:
    CpuModem(const Geometry& geometry, detail::ThreadPool& pool)
        : plan_(geometry), workers_(pool) {}

    void run(const Tables& tables, const Batch& batch) override {
        constexpr std::size_t points_per_task = std::size_t{1} << 15;
        find_runs(tables);
        const Geometry& geometry = plan_.geometry;
        // Eight symbols end on a whole byte, so no two threads share one.
        const std::size_t task_symbols = detail::round_up(
            divide_up(points_per_task, geometry.size * geometry.height()), group_labels);
        const std::size_t tasks_each = divide_up(batch.symbols, task_symbols);
        const std::size_t tasks = tasks_each * (geometry.channels / geometry.height());
        workers_.for_each(tasks, plan_, [&](std::size_t task, Worker& worker) {
            const auto channel = static_cast<unsigned>(task / tasks_each);
            const std::size_t first = task % tasks_each * task_symbols;
            const std::size_t last = std::min<std::size_t>(first + task_symbols, batch.symbols);
            for (auto symbol = static_cast<unsigned>(first); symbol < last; ++symbol) {
                worker.run({tables, batch, channel, symbol});
            }
        });
    }

private:
    void find_runs(const Tables& tables) {
        plan_.runs.clear();
        for (int slot = 0; slot < tables.carriers; ++slot) {
            if (slot == 0 || tables.bins[slot] != tables.bins[slot - 1] + 1) {
                plan_.runs.push_back({slot, tables.bins[slot], 0});
            }
            ++plan_.runs.back().count;
        }
    }

    Plan plan_;
    Workers<Worker> workers_;
};

}  // namespace

std::unique_ptr<ModemEngine> make_cpu_modem(const Geometry& geometry, detail::Backend& backend) {
    return std::make_unique<CpuModem>(geometry, detail::pool_of(backend));
}

}  // namespace twiddle::modem
