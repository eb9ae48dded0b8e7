// SoapySDR's C interface, loaded at first need. A program then runs where SoapySDR is missing, and
// a wheel carries no copy of it, which would not find the system's drivers.
#pragma once

#include <SoapySDR/Device.h>
#include <SoapySDR/Logger.h>
#include <SoapySDR/Modules.h>
#include <SoapySDR/Version.h>
#include <dlfcn.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {

/// The library is never closed, and its log is never printed.
class SoapyLibrary {
public:
    /// Throws FileError if it is not installed.
    static SoapyLibrary& get() {
        // A driver's thread may still log while the program exits.
        static auto* const library = new SoapyLibrary;
        return *library;
    }

    template <class Function>
    Function* find(const char* name) const {
        void* const address = dlsym(handle_, name);
        if (address == nullptr) {
            throw FileError(detail::concat("SoapySDR has no ", name, "; install a newer version"));
        }
        return reinterpret_cast<Function*>(address);
    }

    /// The warnings and the errors that have been logged since the last call, for any radio.
    std::vector<std::string> take_messages() {
        const std::scoped_lock lock{mutex_};
        return std::exchange(messages_, {});
    }

private:
    SoapyLibrary() : handle_(dlopen(file_name, RTLD_NOW | RTLD_LOCAL)) {
        if (handle_ == nullptr) {
            throw FileError(detail::concat(
                "a radio needs SoapySDR " SOAPY_SDR_ABI_VERSION ", which cannot be loaded (",
                dlerror(),
                "); install it with the radio's driver, such as soapysdr-module-rtlsdr"));
        }
        find<decltype(SoapySDR_registerLogHandler)>("SoapySDR_registerLogHandler")(
            [](SoapySDRLogLevel level, const char* text) {
                if (level <= SOAPY_SDR_WARNING) {
                    get().keep(text);
                }
            });
    }

    void keep(std::string text) {
        constexpr std::size_t most_messages = 8;
        text.erase(text.find_last_not_of(" \r\n") + 1);
        const std::scoped_lock lock{mutex_};
        if (messages_.size() < most_messages && std::ranges::count(messages_, text) == 0) {
            messages_.push_back(std::move(text));
        }
    }

    static constexpr const char* file_name = "libSoapySDR.so." SOAPY_SDR_ABI_VERSION;

    void* handle_;
    std::mutex mutex_;
    std::vector<std::string> messages_;
};

}  // namespace twiddle::io

/// One of SoapySDR's functions, with the type that its header declares.
#define TWIDDLE_SOAPY(name) ::twiddle::io::SoapyLibrary::get().find<decltype(name)>(#name)
