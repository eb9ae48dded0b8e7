// Takes the place of matlab.cpp in a build without matio.
#include "io/arrays.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {

void read_matlab_samples(const std::filesystem::path& /*path*/, Layout& layout) {
    throw FileError(layout.samples->name() +
                    " is a MATLAB file, and this Twiddle was built without matio; save it as "
                    "version 7.3, or install libmatio-dev and build again");
}

}  // namespace twiddle::io
