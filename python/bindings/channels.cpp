#include <functional>

#include "arrays.hpp"
#include "pickling.hpp"

namespace twiddle::python {
namespace {

/// A channel of any type. Its results are copied out of their slots.
struct AnyChannel {
    std::function<bool(const InArray&)> submit;
    /// Gives the block's index and its result, or None.
    std::function<nb::object(bool wait)> receive;
    std::function<ChannelStats()> stats;
    std::size_t slots;
};

template <class In, class Channel, class Take, class Present>
AnyChannel erase(const std::shared_ptr<Channel>& channel, const Take& take,
                 const Present& present) {
    const auto next = [=](bool wait) {
        const nb::gil_scoped_release release;
        const auto result = wait ? channel->receive() : channel->try_receive();
        return result ? std::optional{std::pair{result->index(), take(*result)}} : std::nullopt;
    };
    return {[=](const InArray& block) { return channel->submit(span_of<const In>(block)); },
            [=](bool wait) -> nb::object {
                auto result = next(wait);
                return result ? nb::object{nb::make_tuple(result->first,
                                                          present(std::move(result->second)))}
                              : nb::none();
            },
            [=] { return channel->stats(); }, channel->slots()};
}

template <class In, class Out>
AnyChannel make_channel(const Device& device, const FftChannelOptions& options) {
    return erase<In>(
        std::make_shared<FftChannel<In, Out>>(device, options),
        [](const ChannelResult<Out>& result) {
            return std::vector(result.data().begin(), result.data().end());
        },
        to_numpy<Out>);
}

template <class Real>
AnyChannel make_channel_of(const Device& device, const FftChannelOptions& options, bool is_real) {
    using Complex = std::complex<Real>;
    if (!is_real) {
        return make_channel<Complex, Complex>(device, options);
    }
    return options.direction == Direction::forward ? make_channel<Real, Complex>(device, options)
                                                   : make_channel<Complex, Real>(device, options);
}

RingOptions ring(bool drops, std::size_t slots) {
    return {drops ? WhenFull::drop : WhenFull::block, slots};
}

}  // namespace

void bind_channels(nb::module_& module) {
    picklable(nb::class_<ChannelStats>(
                  module, "ChannelStats",
                  "A channel's counts of blocks, and their latency from submit to receive."),
              [](auto& self) {
                  return std::tie(self.submitted, self.received, self.dropped, self.median_latency,
                                  self.p99_latency, self.max_latency);
              })
        .def_ro("submitted", &ChannelStats::submitted,
                "The number of blocks that were submitted and not dropped.")
        .def_ro("received", &ChannelStats::received, "The number of results that were received.")
        .def_ro("dropped", &ChannelStats::dropped,
                "The number of blocks that were dropped because the ring was full.")
        .def_ro("median_latency", &ChannelStats::median_latency, "The median latency, in seconds.")
        .def_ro("p99_latency", &ChannelStats::p99_latency,
                "The 99th percentile of the latency, in seconds.")
        .def_ro("max_latency", &ChannelStats::max_latency, "The highest latency, in seconds.");
    nb::class_<AnyChannel>(module, "Channel")
        .def_static(
            "for_fft",
            [](const Device& device, std::size_t length, std::size_t rows, Norm norm, bool is_real,
               bool is_double, bool inverse, bool drops, std::size_t slots) {
                const FftChannelOptions options{{length},
                                                rows,
                                                norm,
                                                inverse ? Direction::inverse : Direction::forward,
                                                ring(drops, slots)};
                return (is_double ? make_channel_of<double>
                                  : make_channel_of<float>)(device, options, is_real);
            },
            WithoutGil{})
        .def_static(
            "for_spectrum",
            [](const Device& device, const SpectrumOptions& options, std::size_t samples,
               bool drops, std::size_t slots) {
                return erase<std::byte>(
                    std::make_shared<SpectrumChannel>(
                        device, SpectrumChannelOptions{options, samples, ring(drops, slots)}),
                    [](const ChannelResult<Traces>& result) { return result.traces(); },
                    std::identity{});
            },
            WithoutGil{})
        .def(
            "submit",
            [](const AnyChannel& self, const InArray& block) { return self.submit(block); },
            WithoutGil{})
        .def("receive", [](const AnyChannel& self, bool wait) { return self.receive(wait); })
        .def("stats", [](const AnyChannel& self) { return self.stats(); })
        .def_ro("slots", &AnyChannel::slots);
}

}  // namespace twiddle::python
