// A receiver that is tuned and ready to stream.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/layout.hpp"

namespace twiddle::io {

/// One thread at a time may use it. Its FileErrors are clauses that give the driver's reason.
class Radio {
public:
    struct Block {
        /// Whole samples of all channels, until the next read. It is empty if none came.
        std::span<const std::byte> bytes{};
        std::optional<std::int64_t> nanoseconds{};  ///< of the first sample, by the radio's clock
        bool is_loss = false;                       ///< the driver says that it has lost samples
    };

    virtual ~Radio() = default;

    /// The most samples in a block.
    [[nodiscard]] virtual std::size_t block_samples() const = 0;
    /// The first call starts the stream.
    virtual Block read(std::chrono::microseconds timeout) = 0;
    /// The warnings and the errors that the driver has logged since the last call.
    virtual std::vector<std::string> take_messages() = 0;
};

/// Opens and tunes the radio that SoapySDR finds by these arguments. It sets the layout's format,
/// full scale, rate and centre to the radio's own, and adds warnings. `name` is for messages.
std::unique_ptr<Radio> open_soapy(const std::string& arguments, const std::string& name,
                                  const RecordingOptions& options, Layout& layout);

}  // namespace twiddle::io
