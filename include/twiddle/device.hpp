#pragma once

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

/// The same type as cudaStream_t. A plan that is given one queues its work there, and the stream
/// must outlive the plan. A plan that is given none, or 0, makes its own, which does not wait for
/// the default stream; for that one, give cudaStreamLegacy.
using CudaStream = CUstream_st*;

struct DeviceInfo {
    std::string id;            ///< "cpu" or "gpu:N"
    std::string name;          ///< the maker's name for it
    std::string architecture;  ///< the vector instruction set in use, or such as "sm_90"
    std::size_t memory = 0;    ///< bytes
    unsigned processors = 0;   ///< CPU threads or GPU multiprocessors
};

struct DeviceList {
    std::vector<DeviceInfo> devices;  ///< the CPU, then each usable GPU
    std::string gpu_problem;          ///< why a GPU is missing from the list, if one is
};

/// What this machine can run on. It starts each GPU to find out.
DeviceList list_devices();

/// If this machine has a card and none can be used, the reason, which is worth showing to a user
/// who asked for `Device::best`. It is empty if there is a usable card, or no card at all.
std::string unusable_gpu();

/// A place to keep data and run plans. It is a cheap handle, and threads may share it.
class Device {
public:
    static constexpr unsigned max_threads = 1024;

    /// The CPU. With no `threads` it uses every core that the process may run on.
    static Device cpu(unsigned threads = 0);
    /// Throws a DeviceError that says why, if there is no such usable card.
    static Device gpu(int index = 0);
    /// The first usable GPU, or else the CPU.
    static Device best(unsigned threads = 0);
    /// How many cards there are, usable or not. It starts none.
    static int count_gpus();
    /// From "cpu", "gpu", "gpu:N" or "auto".
    static Device parse(std::string_view name, unsigned threads = 0);

    [[nodiscard]] const DeviceInfo& info() const;
    [[nodiscard]] bool is_gpu() const;

    /// A new buffer of zeros.
    template <class T>
    [[nodiscard]] Buffer<T> allocate(const Shape& shape) const {
        return Buffer<T>{allocate_zeros(shape, sizeof(T))};
    }

    /// A new buffer that holds a copy of `host`, whose size must be that of `shape`.
    template <class T, std::size_t Extent>
    [[nodiscard]] auto upload(std::span<T, Extent> host, const Shape& shape) const {
        return Buffer<std::remove_const_t<T>>{allocate_copy(std::as_bytes(host), shape, sizeof(T))};
    }
    template <class T, std::size_t Extent>
    [[nodiscard]] auto upload(std::span<T, Extent> host) const {
        return upload(host, Shape{host.size()});
    }
    /// Copies `host` over a view of the same size, after the work that is pending on the view.
    template <class T>
        requires(!std::is_const_v<T>)
    void upload(std::span<const std::type_identity_t<T>> host, const View<T>& target) const {
        write(std::as_bytes(host), target.region());
    }

    /// Waits for the work that is pending on `source`, throws its error if it failed, and copies.
    template <class T>
    [[nodiscard]] auto download(const View<T>& source) const {
        std::vector<std::remove_const_t<T>> host(source.size());
        download(source, std::span{host});
        return host;
    }
    template <class T>
    void download(const View<T>& source, std::span<std::remove_const_t<T>> host) const {
        read(source.region(), std::as_writable_bytes(host));
    }

    /// Waits for the work that is pending on a view, and throws its error if it failed.
    template <class T>
    void wait(const View<T>& view) const {
        wait_for(view.region());
    }

    /// A buffer over memory that you own and keep alive. A GPU takes its own memory and managed
    /// memory, if it is aligned to a whole complex number. When its last view ends, the host waits
    /// for the work on it, so the memory is then yours again.
    template <class T>
    [[nodiscard]] Buffer<T> wrap(T* address, const Shape& shape) const {
        return Buffer<T>{borrow(address, shape, sizeof(T), std::nullopt)};
    }

    /// The same for memory that you use on `stream`, with no wait on the host. Work on the buffer
    /// follows all that is on the stream by then. When its last view ends, later work on the stream
    /// follows the work on the buffer. The stream must outlive the views, and 0 is the default
    /// stream. On the CPU it must be 0.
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
