// Samples in MATLAB's files of versions 4 to 7. An array is held in memory, as it may be compressed
// and the format keeps it under 4 GiB.
#include <matio.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>

#include "core/text.hpp"
#include "io/arrays.hpp"
#include "io/npy_array.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;
using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

thread_local std::string last_complaint;

std::optional<NpyType> number_type(const matvar_t& variable) {
    if (variable.isLogical != 0 || variable.class_type < MAT_C_DOUBLE ||
        variable.class_type > MAT_C_UINT64) {
        return std::nullopt;
    }
    constexpr std::string_view kinds = "ffiuiuiuiu";
    return NpyType{kinds[variable.class_type - MAT_C_DOUBLE], Mat_SizeOfClass(variable.class_type)};
}

class MatFile {
public:
    MatFile(const std::filesystem::path& path, std::string name) : name_(std::move(name)) {
        // matio prints its complaints unless it is given a function for them, and some of its
        // calls return what they have after one.
        static std::once_flag once;
        std::call_once(once, [] {
            Mat_LogInitFunc("twiddle",
                            [](int level, auto* message) {  // Some versions make it const.
                                if (level <= MATIO_LOG_LEVEL_WARNING) {
                                    last_complaint = message;
                                }
                            });
        });
        last_complaint.clear();
        file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
        require(file_ != nullptr);
        while (Variable variable{Mat_VarReadNextInfo(file_.get()), Mat_VarFree}) {
            add(*variable, {});
        }
        require(true);
    }

    [[nodiscard]] const std::vector<NamedArray>& arrays() const { return arrays_; }

private:
    /// The way to an array: a variable, and then fields of structures.
    using Path = std::vector<std::string>;

    void add(matvar_t& variable, Path path) {
        constexpr std::size_t deepest = 4;
        if (variable.name == nullptr || variable.dims == nullptr) {
            return;
        }
        path.emplace_back(variable.name);
        const std::vector<std::uint64_t> extents(variable.dims, variable.dims + variable.rank);
        if (const std::optional<NpyType> type = number_type(variable)) {
            const auto join = [](const std::string& start, const std::string& field) {
                return concat(start, '.', field);
            };
            arrays_.push_back({std::accumulate(path.begin() + 1, path.end(), path[0], join),
                               extents, *type, variable.isComplex != 0,
                               [this, path] { return open(path); }});
        } else if (variable.class_type == MAT_C_STRUCT && path.size() < deepest &&
                   extents == std::vector<std::uint64_t>{1, 1}) {
            for (std::size_t index = 0; index < Mat_VarGetNumberOfFields(&variable); ++index) {
                if (matvar_t* const field = Mat_VarGetStructFieldByIndex(&variable, index, 0)) {
                    add(*field, path);
                }
            }
        }
    }

    std::unique_ptr<Source> open(const Path& path) {
        if (!loaded_ || path[0] != loaded_->name) {
            loaded_.reset(Mat_VarRead(file_.get(), path[0].c_str()));
        }
        matvar_t* array = loaded_.get();
        for (std::size_t depth = 1; array != nullptr && depth < path.size(); ++depth) {
            array = Mat_VarGetStructFieldByName(array, path[depth].c_str(), 0);
        }
        require(array != nullptr && array->data != nullptr && number_type(*array));
        const std::size_t bytes = Mat_SizeOfClass(array->class_type);
        const std::span extents{array->dims, static_cast<std::size_t>(array->rank)};
        const std::size_t count =
            std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies{});
        require(count * bytes == array->nbytes);
        std::vector<const void*> parts{array->data};
        if (array->isComplex != 0) {
            const auto& halves = *static_cast<const mat_complex_split_t*>(array->data);
            parts = {halves.Re, halves.Im};
        }
        // The first axis is the fastest, so time is in order if it runs along the second.
        const std::size_t length = std::ranges::max(extents);
        const std::size_t channels = count / length;
        const bool is_in_order = extents.front() < length && extents.front() != 1;
        std::vector<std::byte> samples(count * parts.size() * bytes);
        std::byte* next = samples.data();
        for (std::size_t index = 0; index < count; ++index) {
            const std::size_t stored =
                is_in_order ? index : index % channels * length + index / channels;
            for (const void* const part : parts) {
                std::memcpy(next, static_cast<const std::byte*>(part) + stored * bytes, bytes);
                next += bytes;
            }
        }
        return in_memory(name_, std::move(samples));
    }

    void require(bool holds) const {
        if (!holds || !last_complaint.empty()) {
            throw FileError(
                concat(name_, " is a damaged MATLAB file",
                       last_complaint.empty() ? "" : ": " + detail::quote(last_complaint)));
        }
    }

    std::string name_;
    std::unique_ptr<mat_t, decltype(&Mat_Close)> file_{nullptr, Mat_Close};
    std::vector<NamedArray> arrays_;
    Variable loaded_{nullptr, Mat_VarFree};
};

}  // namespace

void read_matlab_samples(const std::filesystem::path& path, Layout& layout) {
    const MatFile file{path, layout.samples->name()};
    const auto settings_of = [&](const NamedArray& /*samples*/) {
        Settings settings;
        for (const NamedArray& array : file.arrays()) {
            if (!array.is_complex && array.extents == std::vector<std::uint64_t>{1, 1}) {
                const std::string stored = array.open()->read_text(0, array.number.bytes);
                double value = 0;
                convert_numbers(array.number, reinterpret_cast<const std::byte*>(stored.data()), 0,
                                {&value, 1});
                settings.emplace(array.name.substr(array.name.rfind('.') + 1), value);
            }
        }
        return settings;
    };
    read_named_arrays(file.arrays(), settings_of, layout);
}

}  // namespace twiddle::io
