# Decides whether to build for GPUs, and for which. Sets TWIDDLE_HAS_CUDA.
set(TWIDDLE_HAS_CUDA OFF)
if(NOT TWIDDLE_CUDA)
  return()
endif()

find_program(TWIDDLE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
             PATHS /usr/local/cuda)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX} AND TWIDDLE_NVCC)
  execute_process(COMMAND "${TWIDDLE_NVCC}" --version OUTPUT_VARIABLE nvcc_banner)
  if(nvcc_banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
    set(CMAKE_CUDA_COMPILER "${TWIDDLE_NVCC}")
  endif()
endif()
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  if(TWIDDLE_CUDA STREQUAL "AUTO")
    message(STATUS "Twiddle: no CUDA toolkit of version 12 or later; building for the CPU alone")
    return()
  endif()
  message(FATAL_ERROR "TWIDDLE_CUDA is on, but no nvcc of version 12 or later was found")
endif()

# Unless told otherwise, build for the cards in this machine. With none, or with one that is newer
# than the toolkit, build for every card: machine code for Turing, Ampere and Hopper, whose code also
# runs on Ada, and PTX that the driver compiles for Orin and for later cards.
set(default_architectures 75-real 80 90)
if(TWIDDLE_DEFAULT_ARCHITECTURES)  # `./dev test` sets it, to save time.
  set(default_architectures ${TWIDDLE_DEFAULT_ARCHITECTURES})
endif()
if(NOT "$ENV{CUDAARCHS}" STREQUAL "")  # CMake itself reads it only in a new build folder.
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "The cards to build for" FORCE)
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET RESULT_VARIABLE failed)
  execute_process(COMMAND "${TWIDDLE_NVCC}" --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")
  set(CMAKE_CUDA_ARCHITECTURES "")
  foreach(capability IN LISTS capabilities)
    if(failed OR capability LESS 75 OR NOT known MATCHES "compute_${capability}\n")
      set(capability ${default_architectures})
    endif()
    list(APPEND CMAKE_CUDA_ARCHITECTURES ${capability})
  endforeach()
  list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${default_architectures})
  endif()
endif()

enable_language(CUDA)
# CMake 3.22 would fail its test of the compiler if these came first.
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # the library links it, statically, for all its users
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which do not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
find_package(CUDAToolkit 12 REQUIRED)
set(TWIDDLE_HAS_CUDA ON)
include("${CMAKE_CURRENT_LIST_DIR}/twiddle-nvcc.cmake")
message(STATUS "Twiddle: building GPU code for ${CMAKE_CUDA_ARCHITECTURES}")

# Kernels can be compiled at run time from CUDA 12.8 on.
list(LENGTH CMAKE_CUDA_ARCHITECTURES architectures)
set(TWIDDLE_FEW_KERNELS OFF)
if(architectures GREATER 2 AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8 AND NOT TWIDDLE_ALL_KERNELS)
  set(TWIDDLE_FEW_KERNELS ON)
  message(STATUS "Twiddle: frame sizes other than 1024 will be compiled at run time; "
                 "TWIDDLE_ALL_KERNELS=ON builds them now")
endif()
