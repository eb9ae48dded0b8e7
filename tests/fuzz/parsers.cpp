// A libFuzzer target for each parser. TWIDDLE_FUZZ names the one to run, and tools/fuzz.sh runs
// all. Any input may be refused, but only with the errors that a caller is told to expect.
#include <cstdlib>
#include <fstream>
#include <map>

#include "io/particles/parts.hpp"
#include "io/sigmf.hpp"
#include "numbers.hpp"
#include "twiddle/twiddle.hpp"

namespace {

using namespace twiddle;
namespace fs = std::filesystem;

/// Files go in the working folder.
fs::path save(const fs::path& name, std::string_view bytes) {
    std::ofstream{name, std::ios::binary} << bytes;
    return name;
}

template <class Parse>
void attempt(const Parse& parse) {
    try {
        parse();
    } catch (const Error&) {
        return;
    } catch (const cli::UsageError&) {
        return;
    }
}

void read_recording(const fs::path& path, const RecordingOptions& options = {}) {
    attempt([&] {
        Recording recording{path, options};
        std::vector<std::byte> piece(1 << 12);
        for (int count = 0; count < 64 && recording.read_next(piece, {}); ++count) {
        }
        sigmf_annotations(recording.info(), {{0, 1, {}, "", ""}});
        OfdmTransmission::read(recording.info());
    });
}

void read_particles(const fs::path& path) {
    std::vector<fs::path> files;
    attempt([&] { io::read_parts(path, {.weight = "mass"}, files); });
    // A search for the neighbours of many particles would take all the time.
    if (fs::file_size(path) < 2048) {
        for (const char* const weight : {"", "vlos", "temperature"}) {
            attempt([&] {
                read_snapshot(path,
                              {.weight = weight, .threads = 1, .units = {.velocity_unit = "km/s"}});
            });
        }
    }
}

void sigmf(const std::string& bytes) {
    static const fs::path data = save("fuzz.sigmf-data", std::string(1000, '\1'));
    read_recording(save("fuzz.sigmf-meta", bytes));
    attempt([] {
        RecordingInfo info;
        info.captures.resize(1);
        io::read_annotations("fuzz.sigmf-meta", info);
    });
}

void archive(const std::string& bytes) {
    read_recording(save("fuzz.sigmf", bytes));
}

void wav(const std::string& bytes) {
    read_recording(save("fuzz.wav", bytes));
}

void sdriq(const std::string& bytes) {
    read_recording(save("fuzz.sdriq", bytes));
}

void npy(const std::string& bytes) {
    const fs::path path = save("fuzz.npy", bytes);
    read_recording(path);
    read_particles(path);
    attempt([&] { read_mask(path); });
    attempt([&] { read_templates(path, {}); });
    attempt([&] {
        const NpyFile file{path};
        std::vector<double> numbers(file.shape().size() * (file.type().is_complex() ? 2 : 1));
        file.read(0, numbers);
    });
}

/// All the readers of tables together would be slow, so an input's size picks one.
void table(const std::string& bytes) {
    const fs::path path = save("fuzz.csv", bytes);
    switch (bytes.size() % 5) {
        case 0: return read_recording(path);
        case 1: return read_particles(path);
        case 2: return attempt([&] { read_mask(path); });
        case 3: return attempt([&] { read_templates(path, {}); });
        default: return attempt([&] { read_taps(path, 1000); });
    }
}

/// A spectrum that was saved as JSON, read as a mask.
void mask(const std::string& bytes) {
    attempt([&] { read_mask(save("fuzz.json", bytes)); });
}

/// GADGET, Tipsy and Phantom, which are told apart by their content.
void snapshot(const std::string& bytes) {
    if (bytes.find("\x89HDF") == std::string::npos) {  // That parser is HDF5's own.
        read_particles(save("fuzz.snapshot", bytes));
    }
}

/// The text of options, the name of a file, and the text file beside one.
void words(const std::string& text) {
    attempt([&] { cli::parse_number(text); });
    attempt([&] { cli::parse_seconds(text); });
    attempt([&] { cli::parse_range(text); });
    attempt([&] { cli::parse_count(text); });
    attempt([&] { cli::parse_series(text, 1000); });
    attempt([&] { parse_format(text); });
    attempt([&] { parse_window(text); });
    attempt([&] { parse_kernel(text); });
    attempt([&] { units_from({text, text, text}); });
    attempt([&] { static_cast<void>(Units{.length = 1, .hubble = 1}.length_of(text)); });
    attempt([&] { parse_modulation(text); });
    attempt([&] { read_taps(save("side.txt", text), 1000); });
    read_recording(save("side.c16", "12345678"));
    if (text.size() < 200 && text.find_first_of(std::string{"/\0", 2}) == std::string::npos) {
        const fs::path path = save("_" + text, "12345678");
        read_recording(path);
        fs::remove(path);
    }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const auto target =
        std::map<std::string, void (*)(const std::string&)>{
            {"sigmf", sigmf}, {"archive", archive}, {"wav", wav},        {"npy", npy},
            {"table", table}, {"gadget", snapshot}, {"tipsy", snapshot}, {"phantom", snapshot},
            {"sdriq", sdriq}, {"mask", mask},       {"words", words}}
            .at(std::getenv("TWIDDLE_FUZZ"));
    target({data, size});
    return 0;
}
