// For the cases that time a whole command.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "console.hpp"

namespace twiddle::bench {

/// A program of this build.
std::filesystem::path program(const std::string& name);

/// Runs a shell's line, and returns the JSON that it prints. Throws if that has no `field`.
cli::Json json_from(const std::string& line, const std::string& field);

/// A temporary file of so many gibibytes of random bytes or, after the header of a .npy array,
/// floats.
class NoiseFile {
public:
    explicit NoiseFile(std::size_t gibibytes = 1, const std::string& header = "");
    NoiseFile(const NoiseFile&) = delete;
    NoiseFile& operator=(const NoiseFile&) = delete;
    ~NoiseFile();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// The arguments that take its spectrum as int16 IQ.
    [[nodiscard]] std::string spectrum() const;

private:
    std::filesystem::path path_;
};

}  // namespace twiddle::bench
