#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/particles.hpp"

namespace twiddle::cli {
namespace {

class HaloJob {
public:
    void declare(Command& command) {
        command.option({"-o,--output", "FILE",
                        "Write a .npy or .csv with the columns x, y, z, mass and radius", true},
                       output_, output_of_kind({"npy", "csv"}));
        command.option({"--particles", "N", "Number of particles (default: 1M)"}, count_,
                       count_between(1, Particles::max_count));
        command.option({"--seed", "N", "Random seed for the particles' positions (default: 1)"},
                       seed_, parse_count);
        declare_json(command, json_);
    }

    int run() {
        constexpr std::size_t piece = 1 << 16;
        const bool is_csv = kind_of(output_) == "csv";
        Outputs outputs{{output_}, {}};
        OutputFile& file = outputs.files().front();
        file.expect(count_ * sizeof(Row));
        file.write(is_csv ? "x,y,z,mass,radius\n"
                          : npy_header({'f', sizeof(double)}, {count_, Row{}.size()}));
        ProgressBar bar{count_, " particles"};
        for (std::size_t first = 0; first < count_; first += piece) {
            const Particles halo = make_halo(count_, seed_, first, piece);
            std::string bytes;
            for (std::size_t index = 0; index < halo.size(); ++index) {
                const auto [x, y, z] = halo.positions[index];
                const Row row{x, y, z, halo.masses[index], halo.radii[index]};
                if (is_csv) {
                    fmt::format_to(std::back_inserter(bytes), "{}\n", fmt::join(row, ","));
                } else {
                    bytes.append(reinterpret_cast<const char*>(row.data()), sizeof(row));
                }
            }
            file.write(bytes);
            bar.advance(halo.size());
        }
        outputs.commit();
        Json result = json_result("cpu");
        result["particles"] = count_;
        result["mass"] = 1;
        print(json_ ? to_line(result)
                    : fmt::format("A halo of {} particles, with a mass of 1\n{}", count_,
                                  outputs.summary()));
        return 0;
    }

private:
    using Row = std::array<double, 5>;

    std::string output_;
    std::size_t count_ = 1'000'000;
    std::uint64_t seed_ = 1;
    bool json_ = false;
};

}  // namespace

void add_halo(Command& generate) {
    attach<HaloJob>(
        generate.subcommand("halo", "Write the particles of a Hernquist halo, for 'twiddle render'",
                            {"twiddle generate halo --particles 10M -o halo.npy"}));
}

}  // namespace twiddle::cli
