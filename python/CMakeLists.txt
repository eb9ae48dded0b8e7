find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
twiddle_require(Python_FOUND "Python 3.10 or later, with its headers" python3-dev)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "Twiddle needs nanobind; run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

# A wheel that is built with Python 3.12 or later keeps to the stable ABI, and serves them all.
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
  set(abi_suffix -abi3)
endif()
nanobind_add_module(_core ${abi} NB_SUPPRESS_WARNINGS
  bindings/channels.cpp
  bindings/dsp.cpp
  bindings/extraction.cpp
  bindings/fft.cpp
  bindings/files.cpp
  bindings/jobs.cpp
  bindings/modem.cpp
  bindings/module.cpp
  bindings/packets.cpp
  bindings/pipeline.cpp
  bindings/pipeline_plan.cpp
  bindings/render.cpp
  bindings/spectrum.cpp
  bindings/units.cpp
  bindings/wifi.cpp
)
twiddle_join_sources(_core)
set_target_properties(nanobind-static${abi_suffix} PROPERTIES COMPILE_OPTIONS "")  # It has its own warnings.
target_compile_options(nanobind-static${abi_suffix} PRIVATE -fno-strict-aliasing)
target_link_libraries(_core PRIVATE twiddle::io)
target_compile_definitions(_core PRIVATE TWIDDLE_VERSION="${PROJECT_VERSION}")
# Its copy of the CUDA runtime must not meet that of CuPy or PyTorch.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS _core LIBRARY DESTINATION twiddle COMPONENT python EXCLUDE_FROM_ALL)

# The build folder's python/ is a package that can be imported.
set(package "${CMAKE_CURRENT_BINARY_DIR}/twiddle")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/twiddle" twiddle/*.py*)
foreach(source IN LISTS sources)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/twiddle/${source}" "${package}/${source}" SYMBOLIC)
endforeach()
