#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "twiddle/error.hpp"

namespace twiddle::cli {

/// Any file, an empty one included, or standard input.
class Payload {
public:
    explicit Payload(const std::string& name)
        : path_(name == "-" ? "/dev/stdin" : name),
          file_(name == "-" ? stdin : std::fopen(name.c_str(), "rb")) {
        if (!file_) {
            fail();
        }
    }

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    [[nodiscard]] std::optional<std::uint64_t> size() const {
        std::error_code error;
        const std::uint64_t bytes = std::filesystem::file_size(path_, error);
        return error ? std::nullopt : std::optional{bytes};
    }

    /// The part of `room` that it fills, which is all of it until the end.
    std::span<const std::uint8_t> read(std::span<std::uint8_t> room) {
        const std::size_t count = std::fread(room.data(), 1, room.size(), file_.get());
        if (std::ferror(file_.get()) != 0) {
            fail();
        }
        return room.first(count);
    }

private:
    struct Close {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    [[noreturn]] void fail() const {
        throw FileError(fmt::format("cannot read '{}': {}", path_.string(), std::strerror(errno)));
    }

    std::filesystem::path path_;
    std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace twiddle::cli
