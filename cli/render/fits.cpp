// The image as FITS, with linear world coordinates.
#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <regex>
#include <utility>

#include "render/report.hpp"
#include "twiddle/error.hpp"

namespace twiddle::cli {
namespace {

/// A FITS file in memory. After a failure CFITSIO's calls do nothing, and `finish` throws.
class FitsWriter {
public:
    FitsWriter(std::size_t columns, std::size_t rows) {
        constexpr std::size_t growth = 1 << 20;
        std::array extents{static_cast<long>(columns), static_cast<long>(rows)};
        fits_create_memfile(&file_, &memory_, &size_, growth, std::realloc, &status_);
        fits_create_img(file_, DOUBLE_IMG, 2, extents.data(), &status_);
    }
    FitsWriter(const FitsWriter&) = delete;
    FitsWriter& operator=(const FitsWriter&) = delete;
    ~FitsWriter() {
        if (file_ != nullptr) {
            fits_close_file(file_, &status_);
        }
        std::free(memory_);
    }

    void key(const std::string& name, double value, const char* comment) {
        constexpr int digits = -17;
        fits_write_key_dbl(file_, name.c_str(), value, digits, comment, &status_);
    }
    void key(const std::string& name, std::string text, const char* comment) {
        std::ranges::replace_if(text, [](char mark) { return mark < ' ' || mark > '~'; }, '?');
        fits_write_key_longstr(file_, name.c_str(), text.c_str(), comment, &status_);
    }

    std::string finish(const std::vector<double>& pixels) {
        LONGLONG end = 0;
        fits_write_img_dbl(file_, 1, 1, std::ssize(pixels), const_cast<double*>(pixels.data()),
                           &status_);
        fits_get_hduaddrll(file_, nullptr, nullptr, &end, &status_);
        fits_close_file(std::exchange(file_, nullptr), &status_);
        if (status_ != 0) {
            std::array<char, FLEN_STATUS> cause{};
            fits_get_errstatus(status_, cause.data());
            throw FileError(fmt::format("cannot make the FITS file: {}", cause.data()));
        }
        return {static_cast<const char*>(memory_), static_cast<std::size_t>(end)};
    }

private:
    fitsfile* file_ = nullptr;
    void* memory_ = nullptr;
    std::size_t size_ = 0;
    int status_ = 0;
};

/// A unit as the FITS standard spells it.
std::string fits_unit(std::string name) {
    for (const auto& [ours, standard] : {std::pair{R"(\^(-?\d+\.\d+))", "($1)"},
                                         {R"(\^)", ""},
                                         {"^p(.?pc)", "$1"},
                                         {"Msun", "solMass"},
                                         {"Rsun", "solRad"},
                                         {"^au", "AU"},
                                         {"^ly", "lyr"}}) {
        name = std::regex_replace(name, std::regex{ours}, standard);
    }
    return name;
}

void write_physics(FitsWriter& fits, const RenderReport& report) {
    constexpr double year = 3.15576e7;
    const Units& units = report.snapshot.units;
    if (!report.unit.name.empty()) {
        fits.key("BUNIT", fits_unit(report.unit.name), "");
    }
    if (const std::optional<double> redshift = units.redshift()) {
        fits.key("REDSHIFT", *redshift, "");
    }
    if (units.hubble) {
        fits.key("HUBBLE", *units.hubble, "h, the Hubble constant over 100 km/s/Mpc");
    }
    if (const std::optional<double> seconds = units.seconds();
        seconds && report.units.is_physical()) {
        fits.key("TIME", *seconds / year, "of the snapshot");
        fits.key("TIMEUNIT", "yr", "");
    } else if (units.time) {
        fits.key("TIME", *units.time, "in the snapshot's unit of time");
    }
    if (!report.snapshot.weight.assumption.empty()) {
        fits.key("ASSUMED", report.snapshot.weight.assumption, "");
    }
}

}  // namespace

std::string to_fits(const RenderReport& report) {
    const Camera& camera = report.camera;
    FitsWriter fits{camera.columns, camera.rows};
    const auto& [unit, scale] = report.units.length();
    const std::string in_unit = unit.empty() ? "in the snapshot's unit of length" : "in " + unit;
    // The standard has no comoving units, and would read h as an hour.
    const bool is_standard =
        !unit.empty() && !unit.ends_with("/h") && !(unit.starts_with('c') && unit != "cm");
    for (const bool is_up : {false, true}) {
        const ImageAxis axis{camera, is_up, scale};
        const std::string number = is_up ? "2" : "1";
        const auto pixels = static_cast<double>(is_up ? camera.rows : camera.columns);
        fits.key("CTYPE" + number, axis.name, in_unit.c_str());
        if (is_standard) {
            fits.key("CUNIT" + number, fits_unit(unit), "");
        }
        fits.key("CRPIX" + number, (pixels + 1) / 2, "the middle");
        fits.key("CRVAL" + number, axis.middle, "");
        fits.key("CDELT" + number, axis.step, "");
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto letter = static_cast<char>('X' + axis);
        fits.key(fmt::format("CENTER{}", letter), camera.center[axis] * scale, "of the view");
        fits.key(fmt::format("RIGHT{}", letter), camera.rotation.right[axis],
                 "direction of axis 1");
        fits.key(fmt::format("UP{}", letter), camera.rotation.up[axis], "direction of axis 2");
    }
    if (camera.depth) {
        fits.key("DEPTH", *camera.depth * scale, "of the slab");
    }
    fits.key("BEAMFWHM", camera.beam * scale, in_unit.c_str());
    fits.key("BTYPE", report.quantity(), "");
    write_physics(fits, report);
    fits.key("OBJECT", std::filesystem::path{report.name}.filename().string(), "");
    fits.key("KERNEL", std::string{to_string(report.snapshot.kernel)}, "");
    fits.key("METHOD", report.is_slice ? "slice" : to_string(report.options.method), "");
    fits.key("CREATOR", "Twiddle", "");
    return fits.finish(report.image.pixels);
}

}  // namespace twiddle::cli
