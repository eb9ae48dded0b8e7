twiddle_find_package(CLI11 libcli11-dev)
twiddle_find_package(fmt libfmt-dev)
twiddle_find_package(nlohmann_json nlohmann-json3-dev)
twiddle_find_module(cairo libcairo2-dev)
twiddle_find_module(cfitsio libcfitsio-dev)
twiddle_find_module(libpcap libpcap-dev)
# Debian describes cpp-httplib to pkg-config, and conda-forge to CMake.
find_package(httplib CONFIG QUIET)
set(httplib httplib::httplib)
if(NOT httplib_FOUND)
  twiddle_find_module(cpp-httplib libcpp-httplib-dev)
  set(httplib PkgConfig::cpp-httplib)
  if("${cpp-httplib_CFLAGS}" MATCHES OPENSSL_SUPPORT)  # Its header then calls OpenSSL itself.
    twiddle_find_module(libcrypto libssl-dev)
    list(APPEND httplib PkgConfig::libcrypto)
  endif()
endif()

twiddle_sanitize_only_if_asked()

# What the command shares with the benchmark.
add_library(twiddle_console STATIC command.cpp console.cpp flags.cpp numbers.cpp)
target_include_directories(twiddle_console PUBLIC .)
target_link_libraries(twiddle_console PUBLIC twiddle::io fmt::fmt nlohmann_json::nlohmann_json
                      PRIVATE CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES
  COMPILE_DEFINITIONS TWIDDLE_VERSION="${PROJECT_VERSION}")

add_library(twiddle_plot STATIC plot/axes.cpp plot/canvas.cpp plot/color_map.cpp)
target_link_libraries(twiddle_plot PUBLIC twiddle_console PRIVATE PkgConfig::cairo)

# The live pages' files, as the entries of a map from name to text.
file(GLOB pages CONFIGURE_DEPENDS web/pages/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(GET page FILENAME name)
  file(READ "${page}" text)
  string(APPEND entries "{\"${name}\", R\"page(${text})page\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT pages.inc CONTENT "@entries@" @ONLY)

add_library(twiddle_subcommands STATIC
  channelize.cpp
  check.cpp
  common_options.cpp
  correlate.cpp
  correlate/picture.cpp
  devices.cpp
  extract.cpp
  fft.cpp
  generate.cpp
  generate/halo.cpp
  manual.cpp
  ofdm.cpp
  ofdm/ber.cpp
  ofdm/loopback.cpp
  ofdm/options.cpp
  ofdm/pictures.cpp
  ofdm/report.cpp
  ofdm/rx.cpp
  ofdm/tx.cpp
  outputs.cpp
  power.cpp
  power/report.cpp
  render.cpp
  render/fits.cpp
  render/lengths.cpp
  render/options.cpp
  render/page.cpp
  render/picture.cpp
  render/summary.cpp
  sample_jobs.cpp
  signal_output.cpp
  spectrum.cpp
  spectrum/browser.cpp
  spectrum/curves.cpp
  spectrum/feed.cpp
  spectrum/heat_maps.cpp
  spectrum/page.cpp
  spectrum/picture.cpp
  spectrum/product_files.cpp
  spectrum/products.cpp
  spectrum/summary.cpp
  spectrum/tables.cpp
  spectrum/trigger.cpp
  spectrum/workload.cpp
  team.cpp
  web/server.cpp
  wifi.cpp
  wifi/pcap.cpp
  wifi/report.cpp
  wifi/rx.cpp
  wifi/tx.cpp
)
set_source_files_properties(web/server.cpp PROPERTIES
                            COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(twiddle_subcommands PUBLIC twiddle_plot
                      PRIVATE PkgConfig::cfitsio ${httplib} PkgConfig::libpcap
                      Threads::Threads)
twiddle_compile_quickly(twiddle_console twiddle_plot twiddle_subcommands)
twiddle_join_sources(twiddle_console)
twiddle_join_sources(twiddle_plot)
twiddle_join_sources(twiddle_subcommands)

# A run path that CMake is to rewrite at install time ends in an empty entry, which would make the
# command look for libraries in the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_executable(twiddle_cli main.cpp)
set_target_properties(twiddle_cli PROPERTIES OUTPUT_NAME twiddle)
target_link_libraries(twiddle_cli PRIVATE twiddle_subcommands)

if(TWIDDLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
endif()
if(TWIDDLE_MPI AND MPI_FOUND)
  add_executable(twiddle-mpi mpi/main.cpp mpi/world.cpp)
  target_link_libraries(twiddle-mpi PRIVATE twiddle_subcommands MPI::MPI_CXX)
  twiddle_compile_quickly(twiddle-mpi)
  add_dependencies(twiddle_cli twiddle-mpi)
endif()
