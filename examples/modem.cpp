// Text through Wi-Fi's carriers as 16-QAM, and back.
#include <cstdint>
#include <iostream>
#include <string>
#include <twiddle/twiddle.hpp>
#include <vector>

namespace tw = twiddle;

int main() {
    const std::string text = "Every bit comes back.";
    const std::vector<std::uint8_t> message(text.begin(), text.end());

    const tw::Device device = tw::Device::best();
    tw::Modem modem{device,
                    {.layout = tw::OfdmLayout::wifi(), .constellation = {tw::Modulation::qam16}}};
    const auto samples =
        device.allocate<tw::Modem::Sample>({modem.samples_for_bytes(message.size())});
    modem.modulate(device.upload(std::span{message}), samples);

    const auto bytes = device.allocate<std::uint8_t>({message.size()});
    modem.set_response(modem.estimate_response(samples));  // from the pilots
    modem.demodulate(samples, bytes);
    const std::vector<std::uint8_t> received = device.download(bytes);

    std::cout << std::string(received.begin(), received.end()) << '\n';
    return received == message ? 0 : 1;
}
