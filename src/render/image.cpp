// What is done with finished images, on the host.
#include "render/image.hpp"

#include <algorithm>
#include <limits>

#include "core/text.hpp"

namespace twiddle {
namespace {

template <class T>
void add(std::vector<T>& sums, const std::vector<T>& more) {
    if (sums.size() != more.size()) {
        throw ArgumentError(detail::concat("views of ", sums.size(), " and ", more.size(),
                                           " numbers cannot be merged; use one camera"));
    }
    std::ranges::transform(sums, more, sums.begin(), std::plus{});
}

}  // namespace

double render::noise_of(const std::vector<double>& pixels) {
    double noise = 0;
    for (const double pixel : pixels) {
        noise = pixel < -noise ? -pixel : noise;
    }
    return noise;
}

Image WeightedImage::mean() const {
    const double origin = render::value_origin(lowest, highest);
    Image image = density;
    std::ranges::transform(
        weighted, density.pixels, image.pixels.begin(), [&](double sum, double mass) {
            return mass > min_density
                       ? std::clamp(origin + sum / mass * (highest - lowest), lowest, highest)
                       : std::numeric_limits<double>::quiet_NaN();
        });
    return image;
}

void merge(Image& image, const Image& other) {
    if (image.columns != other.columns) {
        throw ArgumentError("images of different widths cannot be merged; use one camera");
    }
    add(image.pixels, other.pixels);
    image.mass_in_view += other.mass_in_view;
    image.noise = render::noise_of(image.pixels);
}

void merge(WeightedImage& image, const WeightedImage& other) {
    if (image.lowest != other.lowest || image.highest != other.highest) {
        throw ArgumentError("weighted images can be merged only if they are of shares of one job");
    }
    merge(image.density, other.density);
    add(image.weighted, other.weighted);
}

void merge(std::vector<std::complex<double>>& spectrum,
           const std::vector<std::complex<double>>& other) {
    add(spectrum, other);
}

}  // namespace twiddle
