#pragma once

namespace twiddle::modem {

/// 802.11's sequence of period 127, from the polynomial x^7 + x^4 + 1.
class Scrambler {
public:
    static constexpr int period = 127;

    /// The state is the last seven bits, with the latest lowest.
    explicit constexpr Scrambler(unsigned state = period) : state_(state) {}

    constexpr unsigned next() {
        const unsigned bit = ((state_ >> 6) ^ (state_ >> 3)) & 1;
        state_ = (state_ << 1 | bit) & period;
        return bit;
    }
    constexpr int next_sign() { return next() == 0 ? 1 : -1; }

private:
    unsigned state_;
};

}  // namespace twiddle::modem
