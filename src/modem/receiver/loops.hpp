// The vector loops of a packet receiver.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include "modem/alphabet.hpp"

namespace twiddle::modem {

using Sample = std::complex<float>;

/// Arrays with an entry for each carrier are padded with zeros to a multiple of this.
inline constexpr std::size_t lane_padding = 16;

/// The correlation of one block of samples with the next, and the first block's energy. Each
/// block's mean is removed first, so that DC does not count.
struct Autocorrelation {
    std::complex<double> product;
    double power;
};

/// Complex numbers, with their parts in separate arrays.
template <class Float>
struct Parts {
    Float* re;
    Float* im;
};

/// What is known of each carrier of a packet. The data carriers come first.
template <class Float>
struct CarrierArrays {
    std::size_t count;  ///< without the padding
    std::size_t padded;
    const float* numbers;  ///< counted from DC
    Parts<Float> gain;     ///< the channel's
    Float* energy;         ///< of the points that the gain was learnt from
    Float* error_sum;      ///< of the squared distances from those points
    Float* weight;         ///< the inverse of the noise's power
    // Of the latest symbol.
    Parts<Float> point;  ///< what was sent, as it is known or decided
    Float* trust;        ///< in that point, from 0 to 1
    Float* error;        ///< the squared distance from it
};

/// A phase that changes steadily from carrier to carrier.
struct PhaseRamp {
    float phase;  ///< at DC, in radians
    float slope;  ///< in radians for each carrier
};

/// For a weighted least-squares fit of a PhaseRamp: the sums of the phase errors times 1 and times
/// the carrier's number k, and of the weights times 1, k and k^2.
struct RampSums {
    float error[2];
    float weight[3];
};

/// Over the data carriers of a symbol: the squared errors, and the channel's power.
struct ErrorSums {
    float error;
    float power;
};

struct ReceiverLoops {
    /// Copies samples, with a zero for each that is not finite, or so large that sums could
    /// overflow.
    void (*copy_finite)(const Sample* in, std::size_t count, Sample* out);
    /// Of `count` blocks of `period` samples, a multiple of 16. It reads one block more.
    void (*autocorrelate)(const Sample* samples, std::size_t period, std::size_t count,
                          Autocorrelation* blocks);
    /// Sets `out` to (`in` - `dc`) `phasors` `factor`, or to the conjugate of that.
    void (*derotate)(const Sample* in, Sample dc, const Sample* phasors, Sample factor,
                     bool conjugate, std::size_t count, Sample* out);
    /// Takes a ramp out of a symbol's carriers. It reads their padding too.
    void (*remove_ramp)(const CarrierArrays<float>& carriers, const Sample* in, PhaseRamp ramp,
                        Parts<float> out);
    /// Turns the values by `turn`, and decides the points of the first `unknown` carriers. A
    /// decision is trusted by half where a level of 1 has `knee` times the power of the noise.
    RampSums (*decide)(const CarrierArrays<float>& carriers, Parts<float> values, Sample turn,
                       const Alphabet& alphabet, std::size_t unknown, float knee);
    /// Takes a small ramp out of the values, and learns from their errors. A carrier's noise is
    /// then its `error_sum` times `error_scale`, but at least `least_noise`.
    ErrorSums (*learn)(const CarrierArrays<float>& carriers, Parts<float> values, PhaseRamp ramp,
                       std::size_t data, float error_scale, float least_noise);
    /// Writes a padded row of soft values for each bit of a label. The values times `to_levels` are
    /// in the alphabet's levels, and each margin is multiplied by its carrier's `strength`.
    void (*soften)(const Alphabet& alphabet, std::size_t padded, Parts<const float> values,
                   Parts<const float> to_levels, const float* strength, std::int16_t* rows);
};

/// The loops for the best instruction set of this machine.
ReceiverLoops receiver_loops();

}  // namespace twiddle::modem
