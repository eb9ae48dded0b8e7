// What a channel does to each block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "core/backend.hpp"
#include "twiddle/channel_options.hpp"

namespace twiddle::detail {

/// The queue must outlive it, and its work must have ended before it is dropped.
class Processor {
public:
    struct Layout {
        std::size_t input_bytes = 0;
        std::size_t output_bytes = 0;
        /// Whether that side does best in the host's memory, with no copy on the device.
        bool reads_host = false;
        bool writes_host = false;
    };

    virtual ~Processor() = default;

    [[nodiscard]] virtual Layout layout() const = 0;
    /// Queues the work, and returns the number of frames that it took, if it takes frames.
    virtual std::uint64_t run(const std::byte* in, std::byte* out, bool follows_a_gap) = 0;

    // These two matter to spectra alone. Any thread may call them.
    virtual void check_kind(const ElementKind& /*kind*/) const {}
    [[nodiscard]] virtual Traces traces(const std::byte* /*out*/, std::uint64_t /*frames*/) const {
        return {};
    }
};

using MakeProcessor = std::function<std::unique_ptr<Processor>(Backend&, Queue&)>;

MakeProcessor fft_processor(const FftChannelOptions& options, bool real_input, bool real_output,
                            bool is_double);
MakeProcessor spectrum_processor(const SpectrumChannelOptions& options);

}  // namespace twiddle::detail
