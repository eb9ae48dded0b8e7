# Finds a dependency, or stops with the name of the Debian package that has it.
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

function(twiddle_require found what debian_package)
  if(NOT ${found})
    message(FATAL_ERROR "Twiddle needs ${what}; on Debian or Ubuntu, install ${debian_package}")
  endif()
endfunction()

macro(twiddle_find_package name debian_package)
  find_package(${name} QUIET)
  twiddle_require(${name}_FOUND ${name} ${debian_package})
endmacro()

# Makes the target PkgConfig::<module>.
macro(twiddle_find_module module debian_package)
  twiddle_require(PKG_CONFIG_FOUND pkg-config pkg-config)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
  twiddle_require(${module}_FOUND ${module} ${debian_package})
endmacro()

macro(twiddle_find_header variable header debian_package)
  find_path(${variable} ${header})
  twiddle_require(${variable} ${header} ${debian_package})
endmacro()

# Makes the target PkgConfig::libhwy, from the system's Highway or else that of tools/highway.sh.
macro(twiddle_find_highway)
  twiddle_require(PKG_CONFIG_FOUND pkg-config pkg-config)
  pkg_check_modules(libhwy QUIET IMPORTED_TARGET GLOBAL libhwy>=1.0)
  if(NOT libhwy_FOUND)
    list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/build/highway")
    pkg_check_modules(libhwy QUIET IMPORTED_TARGET GLOBAL libhwy>=1.0)
  endif()
  twiddle_require(libhwy_FOUND "Highway 1.0 or later"
                  "libhwy-dev. That of Ubuntu 22.04 is too old, so there run tools/highway.sh")
endmacro()

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
  message(FATAL_ERROR "Twiddle needs GCC 11 or Clang 16, or later; install one and name it in CXX")
endif()
