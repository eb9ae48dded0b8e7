#include <algorithm>
#include <numbers>

#include "core/allocation.hpp"
#include "core/exclusive.hpp"
#include "core/scratch.hpp"
#include "core/sizes.hpp"
#include "fft/engine.hpp"
#include "render/power/engine.hpp"
#include "twiddle/power_spectrum.hpp"

namespace twiddle {
namespace {

using detail::as;
using detail::concat;

/// Particles are sorted and spread this many at a time, which bounds the memory and the launches.
constexpr std::size_t batch_particles = std::size_t{1} << 24;

constexpr int shell_cost = 64 * render::Shells::run;

/// Positions as n x 3, and masses or null.
template <class Real>
struct PointArrays {
    const Real* positions;
    const Real* masses;
    std::size_t count;
    bool is_on_device;
};

PowerOptions checked_for(const Device& device, const PowerOptions& options) {
    options.validate();
    const std::size_t bytes = render::Mesh{options}.cell_count() * sizeof(float);
    if (bytes > device.info().memory) {
        throw MemoryError(concat("a `grid` of ", options.grid, " needs ",
                                 detail::describe_bytes(bytes), ", and ", device.info().id, " has ",
                                 detail::describe_bytes(device.info().memory),
                                 "; use a smaller one"));
    }
    return options;
}

}  // namespace

void PowerOptions::validate() const {
    if (grid < min_grid || grid > max_grid) {
        throw ArgumentError(concat("`grid` must be from 2 to 1024, not ", grid));
    }
    if (std::isnan(tolerance) || tolerance < min_tolerance || tolerance > max_tolerance) {
        throw ArgumentError(concat("the tolerance must be from 1e-4 to 1e-2, not ", tolerance));
    }
    for (const double side : box) {
        if (std::isnan(side) || side < 1e-50 || side > 1e50) {
            throw ArgumentError(concat("a side of the box must be from 1e-50 to 1e50, not ", side));
        }
    }
}

PowerSpectrum PowerSpectrum::rescaled(double factor) const {
    const double cube = factor * factor * factor;
    PowerSpectrum result{k, power, modes, shot_noise * cube, fundamental / factor};
    std::ranges::transform(k, result.k.begin(), [&](double each) { return each / factor; });
    std::ranges::transform(power, result.power.begin(), [&](double each) { return each * cube; });
    return result;
}

struct PowerEstimator::State {
    static constexpr const char* name = "PowerEstimator";

    State(const Device& device, const PowerOptions& given)
        : options(checked_for(device, given)),
          mesh(options),
          backend(device.backend()),
          queue(backend->make_queue(options.stream)),
          engine(device.is_gpu() ? render::make_gpu_mesh_engine(mesh, *backend, *queue)
                                 : render::make_cpu_mesh_engine(mesh, *backend, *queue)),
          cells(backend->allocate(mesh.cell_count() * sizeof(float))),
          fft(detail::make_fft_engine({mesh.pair_shape()}, *backend, *queue)),
          flag(backend->allocate(sizeof(std::uint32_t))),
          fetched(backend->allocate_pinned((options.grid + 4) * sizeof(double))),
          closer(*queue) {
        upload_tables();
        const std::vector<double> totals =
            column_sums(shells.rows(), 2 * shells.count, [&](double* table) {
                engine->for_each(shells.rows(), shells.count, render::CountModes{shells, table},
                                 shell_cost);
            });
        blank.fundamental = 2 * std::numbers::pi / longest_side();
        for (std::size_t index = 0; index < totals.size(); index += 2) {
            blank.modes.push_back(static_cast<std::uint64_t>(totals[index]));
            blank.k.push_back(blank.fundamental * totals[index + 1] / totals[index]);
        }
    }

    void upload_tables() {
        const render::WindowTransform window{mesh.window};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            std::vector<render::Shells::Wave> table;
            for (int number = 0; number <= mesh.reach[axis]; ++number) {
                const double cycles = static_cast<double>(number) / mesh.cells[axis];
                table.push_back({std::pow(number * longest_side() / options.box[axis], 2),
                                 static_cast<float>(std::pow(window(cycles), -2))});
            }
            waves.at(axis) = detail::upload_table(*backend, table);
            shells.waves[axis] = as<render::Shells::Wave>(waves.at(axis));
        }
        std::vector<std::complex<float>> table;
        for (int kx = 0; kx <= mesh.reach[0]; ++kx) {
            table.emplace_back(std::polar(1.0, -2 * std::numbers::pi * kx / mesh.cells[0]));
        }
        turns = detail::upload_table(*backend, table);
    }

    [[nodiscard]] double longest_side() const { return std::ranges::max(options.box); }

    /// A batch of an array, on the device.
    template <class Real>
    const Real* staged(detail::Scratch& scratch, const Real* numbers, std::size_t count,
                       bool is_on_device) {
        if (is_on_device) {
            return numbers;
        }
        Real* const copy = scratch.room_for<Real>(count);
        queue->copy(copy, numbers, count * sizeof(Real));
        return copy;
    }

    /// Has `fill(table)` write so many rows and columns, and returns the sum of each column. It
    /// waits for the device.
    template <class Fill>
    std::vector<double> column_sums(int rows, int columns, const Fill& fill) {
        const auto width = static_cast<std::size_t>(columns);
        double* table = sums.room_for<double>(2 * static_cast<std::size_t>(rows + 1) * width);
        fill(table);
        while (rows > 1) {
            double* const next = table + static_cast<std::size_t>(rows) * width;
            const int runs = (rows - 1) / render::SumRows::run + 1;
            engine->for_each(runs, columns, render::SumRows{table, rows, columns, next},
                             render::SumRows::run);
            table = next;
            rows = runs;
        }
        double* const host = as<double>(fetched) + 1;
        queue->copy(host, table, width * sizeof(double));
        queue->wait();
        return {host, host + width};
    }

    /// The sum of the masses, and the sum of their squares.
    template <class Real>
    std::pair<double, double> weigh(const PointArrays<Real>& points) {
        using Step = render::SumMasses<Real>;
        double mass = 0;
        double squares = 0;
        for (std::size_t first = 0; first < points.count; first += batch_particles) {
            const std::size_t count = std::min(batch_particles, points.count - first);
            const Real* const masses =
                staged(staged_masses, points.masses + first, count, points.is_on_device);
            const auto runs = static_cast<int>(detail::divide_up(count, Step::run));
            const std::vector<double> totals = column_sums(runs, 3, [&](double* table) {
                engine->for_each(1, runs, Step{masses, static_cast<int>(count), table}, Step::run);
            });
            if (totals[2] != 0) {
                throw ArgumentError("a particle has a mass that is negative or not finite");
            }
            mass += totals[0];
            squares += totals[1];
        }
        if (!std::isnormal(squares) || !std::isnormal(mass * mass)) {
            throw ArgumentError(concat("the particles have a total mass of ", mass,
                                       "; it must be from 1e-140 to 1e150"));
        }
        return {mass, squares};
    }

    /// Spreads the particles with weights whose mean is 1.
    template <class Real>
    void spread(const PointArrays<Real>& points, double weight_per_mass) {
        queue->fill(flag.get(), 0, sizeof(std::uint32_t));
        engine->clear(as<float>(cells));
        const bool has_masses = points.masses != nullptr;
        for (std::size_t first = 0; first < points.count; first += batch_particles) {
            if (options.checkpoint) {
                options.checkpoint();
            }
            const std::size_t count = std::min(batch_particles, points.count - first);
            const render::KeyedParticles batch{
                keys.room_for<std::uint64_t>(count),
                has_masses ? weights.room_for<float>(count) : nullptr, count};
            const Real* const positions = staged(staged_positions, points.positions + 3 * first,
                                                 3 * count, points.is_on_device);
            const Real* const masses = has_masses ? staged(staged_masses, points.masses + first,
                                                           count, points.is_on_device)
                                                  : nullptr;
            engine->for_each(
                1, static_cast<int>(count),
                render::MakeKeys<Real>{mesh, positions, masses, weight_per_mass, batch.keys,
                                       batch.weights, as<std::uint32_t>(flag)});
            engine->spread(batch, as<float>(cells));
        }
    }

    std::vector<double> sum_powers() {
        using Bin = render::FindPowers::Bin;
        const int lines = (mesh.reach[1] + 1) * (mesh.reach[2] + 1);
        auto* const octant =
            powers.room_for<float>(static_cast<std::size_t>(shells.index(0, 0, mesh.reach[2] + 1)));
        fft->run({Direction::forward, cells.get(), cells.get(), 1});
        engine->for_each(lines, mesh.reach[0] + 1,
                         render::FindPowers{shells, as<Bin>(turns), as<Bin>(cells), octant});
        return column_sums(shells.rows(), shells.count, [&](double* table) {
            engine->for_each(shells.rows(), shells.count, render::SumPowers{shells, octant, table},
                             shell_cost);
        });
    }

    template <class Real>
    PowerSpectrum measure(const PointArrays<Real>& points) {
        if (points.count == 0) {
            throw ArgumentError("a power spectrum needs at least one particle");
        }
        const auto count = static_cast<double>(points.count);
        const auto [mass, squares] =
            points.masses != nullptr ? weigh(points) : std::pair{count, count};
        spread(points, count / mass);
        queue->copy(fetched.get(), flag.get(), sizeof(std::uint32_t));
        const std::vector<double> totals = sum_powers();
        if (*as<std::uint32_t>(fetched) != 0) {
            throw ArgumentError("a particle has a coordinate that is not finite");
        }
        const double volume = options.box[0] * options.box[1] * options.box[2];
        PowerSpectrum result = blank;
        result.shot_noise = volume * (squares / (mass * mass));
        for (std::size_t shell = 0; shell < totals.size(); ++shell) {
            const auto modes = static_cast<double>(result.modes[shell]);
            result.power.push_back(volume * (totals[shell] / modes / count / count));
        }
        return result;
    }

    template <class Real>
    PowerSpectrum measure(const View<const Real>& positions, const View<const Real>& masses) {
        const Shape& shape = positions.shape();
        const bool has_masses = masses.region().allocation != nullptr;
        if (shape.rank() != 2 || shape[1] != 3 ||
            (has_masses && masses.shape() != Shape{shape[0]})) {
            throw ArgumentError(concat("the positions must be n x 3 and the masses n, not ",
                                       to_string(shape), " and ", to_string(masses.shape())));
        }
        const auto address = [&](const View<const Real>& view) {
            detail::check_device(view.region(), *backend);
            return reinterpret_cast<const Real*>(
                detail::acquire(view.region(), queue, detail::Access::read));
        };
        return measure(PointArrays<Real>{address(positions), has_masses ? address(masses) : nullptr,
                                         shape[0], true});
    }

    std::atomic_flag busy;
    PowerOptions options;
    render::Mesh mesh;
    std::shared_ptr<detail::Backend> backend;
    std::shared_ptr<detail::Queue> queue;
    std::unique_ptr<render::MeshEngine> engine;
    detail::Memory cells;
    std::unique_ptr<detail::FftEngine> fft;
    render::Shells shells{
        mesh, static_cast<int>(options.grid / 2), {}, options.box[0] / longest_side()};
    std::array<detail::Memory, 3> waves;
    detail::Memory turns;
    PowerSpectrum blank;  // what is the same for all particles
    detail::Memory flag;
    detail::Memory fetched;  // a copy of the flag, and then a row of sums
    detail::Scratch staged_positions{*backend, *queue};
    detail::Scratch staged_masses{*backend, *queue};
    detail::Scratch keys{*backend, *queue};
    detail::Scratch weights{*backend, *queue};
    detail::Scratch powers{*backend, *queue};
    detail::Scratch sums{*backend, *queue};
    detail::QueueCloser closer;
};

PowerEstimator::PowerEstimator(const Device& device, const PowerOptions& options)
    : state_(std::make_unique<State>(device, options)) {}

PowerEstimator::PowerEstimator(PowerEstimator&& other) noexcept = default;
PowerEstimator& PowerEstimator::operator=(PowerEstimator&& other) noexcept = default;
PowerEstimator::~PowerEstimator() = default;

PowerSpectrum PowerEstimator::measure(const Particles& particles) {
    const detail::Exclusive state{state_};
    const std::vector<double>& masses = particles.masses;
    if (!masses.empty() && masses.size() != particles.size()) {
        throw ArgumentError(
            concat("there are ", particles.size(), " positions, but ", masses.size(), " masses"));
    }
    // Equal masses, as dark matter has, need not be sorted with their keys.
    const bool are_equal = std::ranges::all_of(
        masses, [&](double mass) { return mass == masses.front() && mass > 0 && mass < HUGE_VAL; });
    return state->measure(PointArrays<double>{
        reinterpret_cast<const double*>(particles.positions.data()),
        are_equal ? nullptr : masses.data(), particles.size(), !state->backend->is_gpu()});
}

PowerSpectrum PowerEstimator::measure(const View<const float>& positions,
                                      const View<const float>& masses) {
    return detail::Exclusive{state_}->measure(positions, masses);
}

PowerSpectrum PowerEstimator::measure(const View<const double>& positions,
                                      const View<const double>& masses) {
    return detail::Exclusive{state_}->measure(positions, masses);
}

}  // namespace twiddle
