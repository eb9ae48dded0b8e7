#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/error.hpp"

namespace twiddle::test {

/// Sets an environment variable for a scope, or unsets it if the value is null.
class WithVariable {
public:
    WithVariable(const char* name, const char* value) : name_(name) {
        if (const char* const before = std::getenv(name)) {
            before_ = before;
        }
        set(value);
    }
    WithVariable(const WithVariable&) = delete;
    WithVariable& operator=(const WithVariable&) = delete;
    ~WithVariable() { set(before_ ? before_->c_str() : nullptr); }

private:
    void set(const char* value) const {
        value != nullptr ? setenv(name_, value, 1) : unsetenv(name_);
    }

    const char* name_;
    std::optional<std::string> before_;
};

/// Points XDG_CACHE_HOME at a new folder for a scope.
class TemporaryCache {
public:
    TemporaryCache() = default;
    TemporaryCache(const TemporaryCache&) = delete;
    TemporaryCache& operator=(const TemporaryCache&) = delete;
    ~TemporaryCache() {
        std::error_code ignored;
        std::filesystem::remove_all(base_, ignored);
    }

    [[nodiscard]] const std::filesystem::path& base() const { return base_; }
    [[nodiscard]] std::filesystem::path folder() const { return base_ / "twiddle"; }
    [[nodiscard]] std::vector<std::filesystem::path> files() const {
        std::error_code ignored;
        return {std::filesystem::directory_iterator{folder(), ignored}, {}};
    }

private:
    static std::filesystem::path make_folder() {
        std::string name = std::filesystem::temp_directory_path() / "twiddle-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) {
            throw FileError("cannot make a temporary folder");
        }
        return name;
    }

    std::filesystem::path base_ = make_folder();
    WithVariable variable_{"XDG_CACHE_HOME", base_.c_str()};
};

}  // namespace twiddle::test
