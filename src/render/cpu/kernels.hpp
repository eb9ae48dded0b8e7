// One splat at a time. Each adds to the patch of its key and, but for zeros, to nothing else.
#pragma once

#include "render/splat.hpp"

namespace twiddle::render {

void spread_splat(Key key, const Splat& splat, const Grids& grids);
void deposit_splat(Key key, const Splat& splat, const MassTable& table, const Canvas& canvas);

}  // namespace twiddle::render
