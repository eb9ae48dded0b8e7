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
