// The stages of this folder's products, for a kernel that is compiled at run time.
#pragma once

#include "dsp/cells.hpp"
#include "dsp/pick_channels.hpp"
