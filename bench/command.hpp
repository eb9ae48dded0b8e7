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

/// A temporary file of a gibibyte of random bytes.
class NoiseFile {
public:
    NoiseFile();
    NoiseFile(const NoiseFile&) = delete;
    NoiseFile& operator=(const NoiseFile&) = delete;
    ~NoiseFile();

    /// The arguments that take its spectrum as int16 IQ.
    [[nodiscard]] std::string spectrum() const;

private:
    std::filesystem::path path_;
};

}  // namespace twiddle::bench
