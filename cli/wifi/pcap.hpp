// Frames as pcap, each behind a radiotap header.
#pragma once

#include <memory>
#include <string>

#include "twiddle/wifi.hpp"

namespace twiddle::cli {

/// libpcap writes to memory here, so that the caller can put the bytes in an OutputFile.
class PcapWriter {
public:
    PcapWriter();
    PcapWriter(const PcapWriter&) = delete;
    PcapWriter& operator=(const PcapWriter&) = delete;
    ~PcapWriter();

    /// `origin` is the recording's start in seconds since 1970, and `time` is the frame's from
    /// there.
    void add(const WifiFrame& frame, double origin, double time, bool knows_center);
    /// The bytes written since the last call. The first call also returns the file's header.
    std::string take_bytes();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle::cli
