// Takes the place of soapy.cpp in a build without SoapySDR.
#include "io/radio/radio.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {

std::unique_ptr<Radio> open_soapy(const std::string& /*arguments*/, const std::string& name,
                                  const RecordingOptions& /*options*/, Layout& /*layout*/) {
    throw FileError(name +
                    " is a radio, and this Twiddle was built without SoapySDR; install "
                    "libsoapysdr-dev, version 0.8 or later, and build it again");
}

}  // namespace twiddle::io
