#pragma once

/// @file
/// The exceptions that Twiddle throws. The library never prints and never exits.

#include <stdexcept>

namespace twiddle {

/// The base of every Twiddle error. Its message is one sentence that names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An option, a shape or a type is invalid. It is thrown before any work starts, so all data is
/// untouched.
class ArgumentError : public Error {
public:
    using Error::Error;
};

/// An object was used when it must not be, such as by two threads at once or after it was moved
/// from.
class StateError : public Error {
public:
    using Error::Error;
};

/// A device is missing, or failed while it worked.
class DeviceError : public Error {
public:
    using Error::Error;
};

/// A device has no room for an allocation. The device and its other buffers stay usable.
class MemoryError : public Error {
public:
    using Error::Error;
};

/// A file cannot be read, understood or written.
class FileError : public Error {
public:
    using Error::Error;
};

}  // namespace twiddle
