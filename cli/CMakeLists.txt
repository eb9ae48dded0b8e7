twiddle_find_package(CLI11 libcli11-dev)
twiddle_find_package(fmt libfmt-dev)
twiddle_find_package(nlohmann_json nlohmann-json3-dev)
twiddle_find_module(cairo libcairo2-dev)
twiddle_find_module(cfitsio libcfitsio-dev)

# What the command shares with the benchmark.
add_library(twiddle_console STATIC command.cpp console.cpp numbers.cpp)
target_include_directories(twiddle_console PUBLIC .)
target_link_libraries(twiddle_console PUBLIC twiddle::io fmt::fmt nlohmann_json::nlohmann_json
                      PRIVATE CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES
  COMPILE_DEFINITIONS TWIDDLE_VERSION="${PROJECT_VERSION}")

add_library(twiddle_plot STATIC plot/axes.cpp plot/canvas.cpp plot/color_map.cpp)
target_link_libraries(twiddle_plot PUBLIC twiddle_console PRIVATE PkgConfig::cairo)

add_executable(twiddle_cli
  check.cpp
  common_options.cpp
  devices.cpp
  fft.cpp
  fft/batches.cpp
  fft/rows.cpp
  generate.cpp
  generate/halo.cpp
  main.cpp
  ofdm.cpp
  ofdm/ber.cpp
  ofdm/loopback.cpp
  ofdm/options.cpp
  ofdm/pictures.cpp
  ofdm/rx.cpp
  ofdm/transmission.cpp
  ofdm/tx.cpp
  outputs.cpp
  render.cpp
  render/fits.cpp
  render/options.cpp
  render/picture.cpp
  render/summary.cpp
  spectrum.cpp
  spectrum/heat_maps.cpp
  spectrum/picture.cpp
  spectrum/product_files.cpp
  spectrum/products.cpp
  spectrum/summary.cpp
  spectrum/tables.cpp
  wifi.cpp
  wifi/pcap.cpp
  wifi/rx.cpp
  wifi/tx.cpp
)
set_target_properties(twiddle_cli PROPERTIES OUTPUT_NAME twiddle)
target_link_libraries(twiddle_cli PRIVATE twiddle_plot PkgConfig::cfitsio
                      Threads::Threads)
twiddle_compile_quickly(twiddle_console twiddle_plot twiddle_cli)
set_source_files_properties(fft/batches.cpp fft/rows.cpp PROPERTIES COMPILE_OPTIONS -O2)
if(TWIDDLE_SANITIZE)
  target_precompile_headers(twiddle_cli PRIVATE <complex> <filesystem> <fmt/format.h> <nlohmann/json.hpp>)
  set_source_files_properties(fft/batches.cpp fft/rows.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
