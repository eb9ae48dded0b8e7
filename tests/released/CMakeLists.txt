# Builds the released commit's examples, in RELEASED, against an installed Twiddle.
cmake_minimum_required(VERSION 3.22)
project(released LANGUAGES CXX)
find_package(twiddle REQUIRED)
find_package(Threads REQUIRED)
if(TWIDDLE_HAS_CUDA)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
endif()
function(twiddle_sanitize_only_if_asked)  # which that commit's own project defined
endfunction()

enable_testing()
add_subdirectory("${RELEASED}/examples" examples)
