#include "modem/receiver/symbol_transform.hpp"

#include <algorithm>
#include <numeric>

#include "core/sizes.hpp"

namespace twiddle::modem {
namespace {

Buffer<Sample> on_device(const Device& device, std::vector<Sample>& host) {
    return device.is_gpu() ? device.allocate<Sample>({host.size()})
                           : device.wrap(host.data(), {host.size()});
}

}  // namespace

UsedCarriers::UsedCarriers(const OfdmLayout& layout, double point_amplitude)
    : fft_size(layout.fft_size),
      data(layout.data.size()),
      count(data + layout.pilots.size()),
      amplitude(point_amplitude),
      numbers(layout.data.begin(), layout.data.end()) {
    for (const Pilot& pilot : layout.pilots) {
        numbers.push_back(static_cast<float>(pilot.carrier));
    }
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t index) { return numbers[index]; });
    for (std::size_t rank = 1; rank + 1 < count; ++rank) {
        if (numbers[order[rank + 1]] - numbers[order[rank - 1]] == 2) {
            neighbors.push_back({order[rank - 1], order[rank], order[rank + 1]});
        }
    }
    numbers.resize(detail::round_up(count, lane_padding));
}

OfdmLayout UsedCarriers::all_as_data() const {
    const std::span used{numbers.data(), count};
    return {.fft_size = fft_size, .data = {used.begin(), used.end()}};
}

SymbolTransform::SymbolTransform(const Device& device, const UsedCarriers& carriers)
    // Each of a receiver's threads has a transform of its own.
    : device_(device.is_gpu() ? device : Device::cpu(1)),
      fft_size_(carriers.fft_size),
      count_(carriers.count),
      capacity_(std::clamp<std::size_t>(4096 / fft_size_, 1, max_symbols)),
      samples_(capacity_ * fft_size_),
      carriers_(capacity_ * count_ + lane_padding),
      device_samples_(on_device(device_, samples_)),
      device_carriers_(on_device(device_, carriers_)),
      modem_(device_, {carriers.all_as_data()}) {}

void SymbolTransform::run(std::size_t symbols) {
    const View<Sample> in = device_samples_.rows(0, symbols * fft_size_);
    const View<Sample> out = device_carriers_.rows(0, symbols * count_);
    if (device_.is_gpu()) {
        device_.upload(std::span{samples_}.first(in.size()), in);
    }
    modem_.equalize(in, out);
    if (device_.is_gpu()) {
        device_.download(out, std::span{carriers_}.first(out.size()));
    }
}

}  // namespace twiddle::modem
