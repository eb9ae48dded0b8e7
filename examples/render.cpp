// A halo from three sides. The particles go to the device once.
#include <cmath>
#include <iostream>
#include <twiddle/twiddle.hpp>

namespace tw = twiddle;

int main() {
    tw::Renderer renderer{tw::Device::best(), tw::make_halo(100'000)};
    bool all_well = true;
    for (const char axis : {'x', 'y', 'z'}) {
        const tw::Image image = renderer.image(
            {.width = 48, .columns = 256, .rows = 256, .rotation = tw::Rotation::along(axis)});
        std::cout << "Along " << axis << " the view holds a mass of " << image.mass_in_view << '\n';
        all_well = all_well && std::abs(image.mass_in_view - 1) < 1e-5;
    }
    return all_well ? 0 : 1;
}
