// The tables and settings that take a kernel to a tolerance. None depends on the view.
//
// A plain non-uniform FFT cannot give each particle its own support. So within a level the
// transform is written as a spline in the support, phi(f H) = sum of B_j(H) G_j(f). Each j has a
// grid, onto which particles are spread with weight B_j, and whose FFT is multiplied by G_j.
#pragma once

#include <array>
#include <vector>

#include "render/splat.hpp"
#include "twiddle/particles.hpp"

namespace twiddle::render {

/// G_j by sample of frequency, and then by j.
struct Responses {
    int intervals = 1;
    int samples = 0;
    double highest = 0;  ///< frequency, in cycles per pixel, for the supports of level 0 or 1
    std::vector<float> table;

    [[nodiscard]] int grids() const { return intervals + spline_terms - 1; }
};

struct Scheme {
    static constexpr int correction_steps = 1 << 13;

    Scheme(Kernel kernel, double tolerance);

    int window;
    /// Frequencies over this many cycles per support are left out, and set how fine a grid must be.
    double cutoff;
    /// For level 0, and for every octave, as they differ only in scale.
    std::array<Responses, 2> responses;
    /// 1 over the window's transform, from 0 to half a cycle per cell.
    std::vector<float> corrections;
};

std::vector<Piece> mass_pieces(Kernel kernel);
std::vector<Piece> transform_pieces(Kernel kernel);

}  // namespace twiddle::render
