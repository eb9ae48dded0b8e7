// The little of HDF5 that snapshots and recordings need.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/source.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle::io {

bool is_hdf5(Source& file);

/// HDF5 is not thread-safe, so one lock serialises the calls on all files.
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
    /// Those that have three.
    [[nodiscard]] std::vector<std::string> vector_fields(const std::string& group,
                                                         std::size_t count) const;

    /// How many numbers a dataset has. It must be there.
    [[nodiscard]] std::size_t size(const std::string& path) const;
    /// A share of them. With a `count`, there must be so many in all.
    [[nodiscard]] std::vector<double> numbers(const std::string& path,
                                              std::optional<std::size_t> count = {},
                                              const Share& share = {}) const;
    [[nodiscard]] std::vector<Vector3> vectors(const std::string& path, const Share& share) const;

    /// The path of every dataset, without a slash at its start.
    [[nodiscard]] std::vector<std::string> datasets() const;

    struct Array {
        std::vector<std::uint64_t> extents;
        NpyType number;
        bool is_complex;  ///< each element is a compound of two such numbers
    };
    /// Nothing unless it is a dataset of real or complex numbers.
    [[nodiscard]] std::optional<Array> array(const std::string& path) const;
    /// The numbers of such an array, with its longest axis first. It keeps the file open.
    static std::unique_ptr<Source> open_array(const std::shared_ptr<const Hdf5File>& file,
                                              const std::string& path);

    /// The names of a group's or a dataset's attributes.
    [[nodiscard]] std::vector<std::string> attributes(const std::string& path) const;
    /// A dataset of one string, or else nothing.
    [[nodiscard]] std::string text(const std::string& path) const;
    /// An attribute. They are empty if there is none.
    [[nodiscard]] std::vector<double> attribute(const std::string& group,
                                                const std::string& name) const;
    [[nodiscard]] std::string text(const std::string& group, const std::string& name) const;

private:
    /// Checks that a dataset is there, and returns its extents.
    [[nodiscard]] std::vector<std::uint64_t> require(const std::string& path) const;
    /// Checks that all of a dataset has been written, and that any files that it maps are there.
    void require_data(const std::string& path) const;
    /// Throws the FileError for a read that has just failed.
    [[noreturn]] void refuse_read(const std::string& path) const;
    /// A share of its rows, each of which holds `width` elements.
    template <class T>
    [[nodiscard]] std::vector<T> read(const std::string& path, const Share& share,
                                      std::size_t width) const;

    std::string name_;
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle::io
