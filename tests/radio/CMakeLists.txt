# The SoapySDR driver that tests/cli/test_radios.py finds through SOAPY_SDR_PLUGIN_PATH.
if(TARGET PkgConfig::SoapySDR)
  add_library(twiddle-playback MODULE playback.cpp)
  target_link_libraries(twiddle-playback PRIVATE PkgConfig::SoapySDR)
  set_target_properties(twiddle-playback PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/radios")
  twiddle_compile_quickly(twiddle-playback)
endif()
