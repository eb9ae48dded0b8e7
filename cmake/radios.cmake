# Radios need only the headers of SoapySDR. Its library is loaded when a radio is opened, so that
# neither a package nor a program that links Twiddle depends on it.
if(TWIDDLE_IO AND TWIDDLE_SOAPYSDR AND PKG_CONFIG_FOUND)
  pkg_check_modules(SoapySDR QUIET IMPORTED_TARGET GLOBAL SoapySDR>=0.8)
endif()

function(twiddle_add_radios target)
  if(TARGET PkgConfig::SoapySDR)
    target_sources(${target} PRIVATE io/radio/soapy.cpp)
    target_include_directories(${target} SYSTEM PRIVATE ${SoapySDR_INCLUDE_DIRS})
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  else()
    message(STATUS "Radios are left out; they need TWIDDLE_SOAPYSDR and libsoapysdr-dev 0.8")
    target_sources(${target} PRIVATE io/radio/no_soapy.cpp)
  endif()
endfunction()
