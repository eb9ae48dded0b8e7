// The small files of numbers that go with a recording: templates, and a filter's taps.
#include <algorithm>
#include <cmath>
#include <regex>

#include "core/text.hpp"
#include "dsp/fir.hpp"
#include "io/text/number_list.hpp"
#include "twiddle/error.hpp"
#include "twiddle/extraction.hpp"
#include "twiddle/npy.hpp"

namespace twiddle {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::quote;

struct Columns {
    std::vector<double> numbers;  ///< by row, column and part
    std::size_t count = 1;
    bool is_complex = false;
    RecordingInfo info{};

    [[nodiscard]] std::size_t values() const { return numbers.size() / (is_complex ? 2 : 1); }
    [[nodiscard]] std::complex<double> at(std::size_t index) const {
        return is_complex ? std::complex{numbers[2 * index], numbers[2 * index + 1]}
                          : numbers[index];
    }
    void pair_up() {
        is_complex = true;
        count /= 2;
    }
};

void check_size(const fs::path& path, std::uint64_t values, std::size_t most) {
    if (values > most) {
        throw FileError(concat(quote(path.string()), " may hold at most ", most, " values"));
    }
}

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
    return std::ranges::count(extensions, detail::lower_case(path.extension().string())) != 0;
}

bool is_recording(const fs::path& path) {
    return format_of_extension(path) || has_extension(path, {".sigmf", ".sigmf-meta", ".sigmf-data",
                                                             ".wav", ".mat", ".h5", ".hdf5"});
}

bool is_text(const fs::path& path) {
    return has_extension(path, {".csv", ".tsv", ".txt"});
}

/// An array may have any number of columns, and its integers are taken as they are.
Columns read_array(const fs::path& path, std::size_t most) {
    const NpyFile file{path};
    const Shape& shape = file.shape();
    check_size(path, shape.size(), most);
    if (shape.rank() < 1 || shape.rank() > 2 || shape.size() == 0) {
        throw FileError(concat(quote(path.string()), " has the shape ", to_string(shape),
                               "; it must have one axis, or two with time down the rows"));
    }
    const bool is_complex = file.type().is_complex();
    Columns columns{std::vector<double>(shape.size() * (is_complex ? 2 : 1)),
                    shape.rank() == 2 && shape[0] != 1 ? shape[1] : 1, is_complex};
    columns.info.files = {path};
    file.read(0, columns.numbers);
    return columns;
}

Columns read_columns(const fs::path& path, const RecordingOptions& options, std::size_t most) {
    if (has_extension(path, {".npy"})) {
        return read_array(path, most);
    }
    if (const detail::Taps list =
            is_recording(path) || options.format || path == "-" || fs::is_other(path)
                ? detail::Taps{}
                : io::read_number_list(path);
        !list.empty()) {
        check_size(path, list.size(), most);
        const auto* const parts = reinterpret_cast<const double*>(list.data());
        return {{parts, parts + 2 * list.size()}, 1, true, {}};
    }
    Recording recording{path, {.format = options.format, .iq = options.iq}};
    const RecordingInfo& info = recording.info();
    Columns columns{{}, info.channels, info.format.is_complex, info};
    check_size(path, info.samples.value_or(0) * info.channels, most);
    while (recording.append_next(columns.numbers, std::chrono::seconds{1})) {
        check_size(path, columns.values(), most);
    }
    if (columns.numbers.empty()) {
        throw FileError(quote(path.string()) + " holds no whole sample");
    }
    return columns;
}

/// What a recording's warning says was found, without what the recording's reader did about it.
std::string cause_in(const std::string& warning) {
    static const std::regex outcome{",? and (is|are) left out.*"};
    return std::regex_replace(warning, outcome, "");
}

}  // namespace

Templates read_templates(const fs::path& path, const RecordingOptions& options) {
    Columns columns;
    try {
        columns = read_columns(path, options, CorrelatorOptions::max_template_samples);
    } catch (const FileError& error) {
        static const std::regex option{"`(format|iq)"};
        throw FileError(std::regex_replace(error.what(), option, "`template_$1"));
    }
    for (std::string& warning : columns.info.warnings) {
        // Rows that were left out would shift every match.
        if (warning.ends_with("lack a value and are left out")) {
            throw FileError("a template must have a number in every row, but " + cause_in(warning));
        }
        // The rate that can be given is the input's.
        warning = warning.substr(0, warning.find("; if it is in seconds"));
    }
    if (options.iq.value_or(false) && !columns.is_complex) {
        if (columns.count % 2 != 0) {
            throw FileError(concat(quote(path.string()), " has ", columns.count,
                                   " column(s), which do not pair up as I and Q; leave out "
                                   "`template_iq`"));
        }
        columns.pair_up();
    }
    if (!options.iq && !columns.is_complex && columns.count == 2 && has_extension(path, {".npy"})) {
        columns.info.warnings.push_back(
            concat("the two columns of ", quote(path.string()),
                   " are read as two templates; give `template_iq=True` if they are I and Q"));
    }
    const std::optional<double> rate = columns.info.sample_rate;
    if (rate && options.sample_rate && std::abs(*rate / *options.sample_rate - 1) > 1e-6) {
        throw FileError(concat(quote(path.string()), " has a sample rate of ", *rate,
                               " Hz and the input one of ", *options.sample_rate,
                               "; resample one of them to the other's rate"));
    }
    const std::size_t length = columns.values() / columns.count;
    std::vector<std::complex<double>> rows(columns.values());
    for (std::size_t index = 0; index < rows.size(); ++index) {
        rows[index % columns.count * length + index / columns.count] = columns.at(index);
    }
    if (columns.count > length) {
        columns.info.warnings.push_back(concat(quote(path.string()), " is read as ", columns.count,
                                               " templates of only ", length,
                                               " samples; time must run down its rows"));
    }
    return {{rows, {columns.count, length}}, columns.info.files, columns.info.warnings};
}

std::vector<std::complex<double>> read_taps(const fs::path& path, std::size_t most) {
    RecordingOptions options;
    if (is_text(path)) {
        options.iq = false;
    }
    Columns columns;
    try {
        columns = read_columns(path, options, 2 * most);
    } catch (const FileError& error) {
        if (std::string_view{error.what()}.find("`format") == std::string_view::npos) {
            throw;
        }
        throw FileError(concat(quote(path.string()),
                               " is not a file with a list of numbers; if it is binary, "
                               "end its name in its type, such as .f32"));
    }
    // What a recording may leave out with a warning could here be taps, or a header that is not.
    if (!columns.info.warnings.empty()) {
        throw FileError("a filter's file must hold its taps and nothing else, but " +
                        cause_in(columns.info.warnings.front()));
    }
    if (columns.count == 2 && !columns.is_complex) {
        if (is_text(path) && std::ranges::all_of(columns.numbers, [](double number) {
                return number == std::round(number);
            })) {
            throw FileError(quote(path.string()) +
                            " may have decimal commas or two columns; write decimal "
                            "points, or complex taps as 1+2j");
        }
        columns.pair_up();
    }
    check_size(path, columns.values(), most);
    if (columns.count != 1) {
        throw FileError(concat(quote(path.string()), " has ", columns.count,
                               " columns; a filter's taps are one column, or two if complex"));
    }
    std::vector<std::complex<double>> taps(columns.values());
    for (std::size_t index = 0; index < taps.size(); ++index) {
        taps[index] = columns.at(index);
    }
    return taps;
}

std::vector<double> read_prototype(const fs::path& path) {
    const detail::Taps taps = read_taps(path, ChannelizerOptions::max_prototype);
    if (!detail::are_real(taps)) {
        throw FileError(quote(path.string()) + " has complex taps, but a prototype must be real");
    }
    return detail::real_parts(taps);
}

}  // namespace twiddle
