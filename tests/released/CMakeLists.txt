# Builds the released commit's examples, in RELEASED, against an installed Twiddle.
cmake_minimum_required(VERSION 3.22)
project(released LANGUAGES CXX)
find_package(twiddle REQUIRED)
find_package(Threads REQUIRED)
if(TWIDDLE_HAS_CUDA)
  enable_language(CUDA)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)  # CMake 3.25.1 cannot ask for it.
endif()
function(twiddle_sanitize_only_if_asked)  # which that commit's own project defined
endfunction()

enable_testing()
add_subdirectory("${RELEASED}/examples" examples)
