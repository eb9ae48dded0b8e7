// The whole of Twiddle's API.
#pragma once

#include "twiddle/analysis.hpp"
#include "twiddle/channel.hpp"
#include "twiddle/check.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/device.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/format.hpp"
#include "twiddle/link.hpp"
#include "twiddle/modem.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/output_file.hpp"
#include "twiddle/recording.hpp"
#include "twiddle/render.hpp"
#include "twiddle/signal.hpp"
#include "twiddle/spectrum.hpp"
