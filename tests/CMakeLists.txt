twiddle_find_package(GTest "libgtest-dev and libgmock-dev")
include(GoogleTest)
twiddle_sanitize_only_if_asked()

# The benchmark's plot of packet error rates uses it too.
add_library(twiddle_air STATIC support/air.cpp)
target_include_directories(twiddle_air PUBLIC .)
target_link_libraries(twiddle_air PUBLIC twiddle PRIVATE twiddle_internal)
twiddle_compile_quickly(twiddle_air)

add_executable(twiddle-tests
  block_passes_test.cpp
  channel_test.cpp
  compiler_test.cpp
  core_test.cpp
  detection_test.cpp
  fft_accuracy_test.cpp
  fft_cases_test.cpp
  fft_strided_test.cpp
  filter_test.cpp
  link_test.cpp
  modem_test.cpp
  own_pipeline_test.cpp
  packets_test.cpp
  pipeline_test.cpp
  power_test.cpp
  products_test.cpp
  render_accuracy_test.cpp
  render_test.cpp
  share_test.cpp
  slice_test.cpp
  spectrum_reference_test.cpp
  spectrum_test.cpp
  stft_test.cpp
  support/devices.cpp
  support/particles.cpp
  support/reference.cpp
  tuner_test.cpp
  waveform_test.cpp
  wifi_test.cpp
)
target_include_directories(twiddle-tests PRIVATE .)
target_link_libraries(twiddle-tests PRIVATE twiddle_air twiddle_internal GTest::gmock GTest::gtest_main)
twiddle_compile_quickly(twiddle-tests)
set_source_files_properties(support/particles.cpp support/reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
twiddle_join_sources(twiddle-tests)
if(TWIDDLE_IO)
  target_sources(twiddle-tests PRIVATE jobs_test.cpp)
  target_link_libraries(twiddle-tests PRIVATE twiddle::io)
endif()
if(TWIDDLE_HAS_CUDA)
  target_sources(twiddle-tests PRIVATE cuda_test.cu generated_kernel_test.cpp nvrtc_test.cpp
                 stream_order_test.cu)
  target_link_libraries(twiddle-tests PRIVATE CUDA::toolkit)
  if(TWIDDLE_IO)
    set_source_files_properties(stream_order_test.cu PROPERTIES COMPILE_DEFINITIONS TWIDDLE_HAS_IO)
  endif()
endif()
gtest_discover_tests(twiddle-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

if(TWIDDLE_CLI)
  add_subdirectory(fuzz)
  add_subdirectory(radio)
endif()

# The compiler must refuse each mistake at the line that makes it.
add_library(mistakes OBJECT compile/mistakes.cpp)
target_link_libraries(mistakes PRIVATE twiddle)
file(STRINGS compile/mistakes.cpp mistakes REGEX "defined\\(")
list(TRANSFORM mistakes REPLACE ".*\\((.*)\\)" "\\1")
foreach(mistake IN LISTS mistakes)
  add_test(NAME MustNotCompile.${mistake}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake}
                   -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/compile/mistakes.cpp)
  set_tests_properties(MustNotCompile.${mistake} PROPERTIES
                       PASS_REGULAR_EXPRESSION "mistakes.cpp:[0-9]+:[0-9]+: error")
endforeach()

if(TWIDDLE_HAS_CUDA)
  # Managed memory, a device-wide wait, and the copies and fills that use the default stream.
  add_test(NAME Library.CallsNothingThatStallsTheWholeCard
           COMMAND ${CMAKE_NM} --undefined-only $<TARGET_FILE:twiddle>)
  set_tests_properties(Library.CallsNothingThatStallsTheWholeCard PROPERTIES
    PASS_REGULAR_EXPRESSION "cudaMemcpyAsync"
    FAIL_REGULAR_EXPRESSION "cuda(MallocManaged|DeviceSynchronize|Memcpy|Memset|MemcpyToSymbol)\n")
endif()
