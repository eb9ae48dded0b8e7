#pragma once

/// @file
/// Devices, which hold data and run plans: the CPU, or a CUDA GPU.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "twiddle/shape.hpp"
#include "twiddle/view.hpp"

struct CUstream_st;

namespace twiddle {

namespace detail {
class Backend;
}

/// The same type as `cudaStream_t`. A plan that is given a stream queues its work there, and the
/// stream must outlive the plan. A plan that is given a null stream makes its own, which does not
/// wait for the default stream. To use the default stream, pass `cudaStreamLegacy`.
using CudaStream = CUstream_st*;

/// A description of a device.
struct DeviceInfo {
    std::string id;    ///< "cpu" or "gpu:N".
    std::string name;  ///< The manufacturer's name for the device.
    /// The CPU's vector instruction set in use, or a GPU architecture such as "sm_90".
    std::string architecture;
    std::size_t memory = 0;   ///< The size of its memory, in bytes.
    unsigned processors = 0;  ///< The number of CPU threads or GPU multiprocessors.
};

/// The result of `list_devices`.
struct DeviceList {
    std::vector<DeviceInfo> devices;  ///< The CPU, and then each usable GPU.
    std::string gpu_problem;          ///< Why a GPU is missing from the list, or empty.
};

/// Returns the devices that this machine can use. It initialises each GPU to find out.
DeviceList list_devices();

/// Returns the reason if this machine has a GPU but none can be used. Show it to a user for whom
/// `Device::best` chose the CPU. The result is empty if there is a usable GPU, or no GPU at all.
std::string unusable_gpu();

/// A handle to the CPU or a GPU, on which you keep data and run plans. It is cheap to copy, and
/// threads may share it. Functions that allocate throw `MemoryError` if the device has no room.
///
///     const tw::Device device = tw::Device::best();
///     const std::vector<float> host(8 * 1024, 1);
///     const auto data = device.upload(std::span{host}, {8, 1024});
///     const std::vector<float> first_row = device.download(data.row(0));
class Device {
public:
    static constexpr unsigned max_threads = 1024;

    /// Returns the CPU, with this many threads. Zero uses every core that the process may run on.
    /// Throws `ArgumentError` for more than `max_threads`.
    static Device cpu(unsigned threads = 0);
    /// Returns a GPU. Throws a `DeviceError` that says why if that GPU is missing or cannot be
    /// used.
    static Device gpu(int index = 0);
    /// Returns the first usable GPU or, if there is none, `cpu(threads)`.
    static Device best(unsigned threads = 0);
    /// Returns the number of GPUs, usable or not, without initialising any.
    static int count_gpus();
    /// Returns the device named "cpu", "gpu", "gpu:N" or "auto", which means `best`. Throws
    /// `ArgumentError` for any other name, and `DeviceError` as `gpu` does.
    static Device parse(std::string_view name, unsigned threads = 0);

    [[nodiscard]] const DeviceInfo& info() const;
    [[nodiscard]] bool is_gpu() const;

    /// Returns a new buffer filled with zeros.
    template <class T>
    [[nodiscard]] Buffer<T> allocate(const Shape& shape) const {
        return Buffer<T>{allocate_zeros(shape, sizeof(T))};
    }

    /// Returns a new buffer that holds a copy of `host`. Throws `ArgumentError` unless `host` has
    /// as many elements as `shape`.
    template <class T, std::size_t Extent>
    [[nodiscard]] auto upload(std::span<T, Extent> host, const Shape& shape) const {
        return Buffer<std::remove_const_t<T>>{allocate_copy(std::as_bytes(host), shape, sizeof(T))};
    }
    /// Returns a new one-dimensional buffer that holds a copy of `host`.
    template <class T, std::size_t Extent>
    [[nodiscard]] auto upload(std::span<T, Extent> host) const {
        return upload(host, Shape{host.size()});
    }
    /// Waits for the work that is pending on `target`, and copies `host` into it. Throws
    /// `ArgumentError` if the sizes differ or the view is on another device.
    template <class T>
        requires(!std::is_const_v<T>)
    void upload(std::span<const std::type_identity_t<T>> host, const View<T>& target) const {
        write(std::as_bytes(host), target.region());
    }

    /// Waits for the work that is pending on `source`, and returns its elements as a `std::vector`.
    /// If that work failed, its error is thrown here.
    template <class T>
    [[nodiscard]] auto download(const View<T>& source) const {
        std::vector<std::remove_const_t<T>> host(source.size());
        download(source, std::span{host});
        return host;
    }
    /// Waits for the work that is pending on `source`, and copies its elements into `host`. Throws
    /// `ArgumentError` if the sizes differ, or the error of the pending work if that failed.
    template <class T>
    void download(const View<T>& source, std::span<std::remove_const_t<T>> host) const {
        read(source.region(), std::as_writable_bytes(host));
    }

    /// Waits for the work that is pending on a view. If that work failed, its error is thrown here.
    template <class T>
    void wait(const View<T>& view) const {
        wait_for(view.region());
    }

    /// Returns a buffer over memory that you own and keep alive. When the last view of the buffer
    /// is destroyed, the host waits for the work on it, and you may then use the memory again.
    ///
    /// A GPU accepts its own memory and managed memory, aligned to a whole complex number. Other
    /// memory, or a null pointer, throws `ArgumentError`.
    template <class T>
    [[nodiscard]] Buffer<T> wrap(T* address, const Shape& shape) const {
        return Buffer<T>{borrow(address, shape, sizeof(T), std::nullopt)};
    }

    /// Returns a buffer over memory that you own and use on `stream`, without ever making the host
    /// wait. Twiddle's work on the buffer runs after everything that is on the stream when that
    /// work is queued. When the last view is destroyed, later work on the stream is ordered after
    /// Twiddle's.
    ///
    /// The stream must outlive the views. Here a null stream means the default stream, and on the
    /// CPU the stream must be null.
    template <class T>
    [[nodiscard]] Buffer<T> wrap(T* address, const Shape& shape, CudaStream stream) const {
        return Buffer<T>{borrow(address, shape, sizeof(T), stream)};
    }

    /// For the library's own use.
    [[nodiscard]] const std::shared_ptr<detail::Backend>& backend() const { return backend_; }

    // A move would leave a handle to nothing, so a Device is only ever copied.
    Device(const Device&) = default;
    Device& operator=(const Device&) = default;
    ~Device() = default;

private:
    explicit Device(std::shared_ptr<detail::Backend> backend);

    [[nodiscard]] detail::Region allocate_zeros(const Shape& shape, std::size_t element) const;
    [[nodiscard]] detail::Region allocate_copy(std::span<const std::byte> host, const Shape& shape,
                                               std::size_t element) const;
    [[nodiscard]] detail::Region borrow(const void* address, const Shape& shape,
                                        std::size_t element,
                                        std::optional<CudaStream> stream) const;
    void write(std::span<const std::byte> host, const detail::Region& target) const;
    void read(const detail::Region& source, std::span<std::byte> host) const;
    void wait_for(const detail::Region& region) const;

    std::shared_ptr<detail::Backend> backend_;
};

}  // namespace twiddle
