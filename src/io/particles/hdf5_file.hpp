// The little of HDF5 that snapshots need. Every number is read as a double.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/particles.hpp"

namespace twiddle::io {

/// HDF5 is not safe for threads, so one of these is open at a time and others wait for it.
/// Failures throw a FileError, and HDF5 itself prints nothing.
class Hdf5File {
public:
    Hdf5File(const std::filesystem::path& path, std::string name);
    Hdf5File(const Hdf5File&) = delete;
    Hdf5File& operator=(const Hdf5File&) = delete;
    ~Hdf5File();

    /// In quotes, ready for a message.
    [[nodiscard]] const std::string& name() const { return name_; }

    [[nodiscard]] bool has(const std::string& path) const;
    [[nodiscard]] std::vector<std::string> children(const std::string& group) const;
    /// Empty unless it is a dataset of numbers. A scalar has the extent 1.
    [[nodiscard]] std::vector<std::uint64_t> extents(const std::string& path) const;
    /// The datasets in a group that have one number for each of `count` particles.
    [[nodiscard]] std::vector<std::string> scalar_fields(const std::string& group,
                                                         std::size_t count) const;

    /// With a `count`, it must have so many.
    [[nodiscard]] std::vector<double> numbers(const std::string& path,
                                              std::optional<std::size_t> count = {}) const;
    [[nodiscard]] std::vector<Vector3> vectors(const std::string& path) const;

    /// An attribute. They are empty if there is none.
    [[nodiscard]] std::vector<double> attribute(const std::string& group,
                                                const std::string& name) const;
    [[nodiscard]] std::string text(const std::string& group, const std::string& name) const;

private:
    /// Checks that a dataset is there and fits in memory, and returns its extents.
    [[nodiscard]] std::vector<std::uint64_t> require(const std::string& path) const;
    void read(const std::string& path, double* numbers) const;

    std::string name_;
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle::io
