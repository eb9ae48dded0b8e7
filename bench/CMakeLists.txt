twiddle_find_module(fftw3f libfftw3-dev)
twiddle_find_module(volk "libvolk-dev or libvolk2-dev")
twiddle_find_header(FEC_INCLUDE_DIR fec.h libfec-dev)
twiddle_find_header(LIQUID_INCLUDE_DIR liquid/liquid.h libliquid-dev)

add_executable(twiddle-bench command.cpp commands.cpp cpu_dsp.cpp cpu_extract.cpp cpu_fft.cpp
               cpu_ofdm.cpp cpu_render.cpp cpu_spectrum.cpp cpu_spectrum_grid.cpp cpu_wifi.cpp
               harness.cpp main.cpp ranks.cpp)
target_include_directories(twiddle-bench PRIVATE .)
target_link_libraries(twiddle-bench PRIVATE twiddle_console twiddle_internal PkgConfig::fftw3f
                      PkgConfig::volk fec liquid)
add_dependencies(twiddle-bench twiddle_cli)
if(TARGET twiddle-mpi)
  add_dependencies(twiddle-bench twiddle-mpi)
endif()
if(TWIDDLE_HAS_CUDA)
  target_sources(twiddle-bench PRIVATE gpu_banks.cu gpu_chain.cu gpu_dsp.cu gpu_fft.cpp gpu_file.cpp
                 gpu_ofdm.cu gpu_pipeline.cu gpu_power.cu gpu_products.cu gpu_render.cu
                 gpu_spectrum.cpp gpu_stream.cpp gpu_support.cu)
  target_link_libraries(twiddle-bench PRIVATE CUDA::cufft)
  target_compile_definitions(twiddle-bench PRIVATE TWIDDLE_HAS_CUDA)
endif()
if(TWIDDLE_PEERS)
  add_subdirectory(peers)
endif()

add_executable(twiddle-plot-sweep plot_sweep.cpp)
target_link_libraries(twiddle-plot-sweep PRIVATE twiddle_plot)

if(TWIDDLE_TESTS)
  add_executable(twiddle-plot-packet-errors plot_packet_errors.cpp)
  target_link_libraries(twiddle-plot-packet-errors PRIVATE twiddle_plot twiddle_air)
endif()
