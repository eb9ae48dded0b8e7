#include "command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "harness.hpp"

namespace twiddle::bench {

namespace fs = std::filesystem;

fs::path program(const std::string& name) {
    return fs::read_symlink("/proc/self/exe").replace_filename(name);
}

cli::Json json_from(const std::string& line, const std::string& field) {
    // NOLINTNEXTLINE(bugprone-command-processor): the command is what is timed
    const std::unique_ptr<FILE, int (*)(FILE*)> output{popen(line.c_str(), "r"), pclose};
    const cli::Json json = output ? cli::Json::parse(output.get(), nullptr, false) : cli::Json();
    if (!json.contains(field)) {
        throw std::runtime_error("this failed: " + line);
    }
    return json;
}

NoiseFile::NoiseFile(std::size_t gibibytes, const std::string& header)
    : path_(fs::temp_directory_path() / fmt::format("twiddle-bench-{}-{}{}", getpid(), gibibytes,
                                                    header.empty() ? "" : ".npy")) {
    std::vector<std::byte> piece = random_bytes(std::size_t{1} << 24);
    if (!header.empty()) {
        fill_random({reinterpret_cast<float*>(piece.data()), piece.size() / sizeof(float)});
    }
    std::ofstream file{path_};
    file << header;
    for (std::size_t count = 0; count < 64 * gibibytes; ++count) {
        file.write(reinterpret_cast<const char*>(piece.data()), std::ssize(piece));
    }
    file.close();
    sync();  // so that no case is timed while the file goes to the disk
}

NoiseFile::~NoiseFile() {
    std::error_code ignored;
    fs::remove(path_, ignored);
}

std::string NoiseFile::spectrum() const {
    return fmt::format("spectrum '{}' --format ci16 2>/dev/null", path_.string());
}

}  // namespace twiddle::bench
