twiddle_find_highway()
twiddle_find_header(RANDOM123_INCLUDE_DIR Random123/philox.h librandom123-dev)
twiddle_find_header(NANOFLANN_INCLUDE_DIR nanoflann.hpp libnanoflann-dev)

# What the library's own sources, and the tests of its insides, are compiled with.
add_library(twiddle_internal INTERFACE)
target_include_directories(twiddle_internal INTERFACE . ../include)
target_include_directories(twiddle_internal SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR}
                           ${NANOFLANN_INCLUDE_DIR})
target_link_libraries(twiddle_internal INTERFACE PkgConfig::libhwy)
# One target for each vector width. The sizeless ones, such as SVE, cannot be held in a struct.
set(disabled_targets "~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_EMU128|HWY_SCALAR)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Every such core has NEON. Highway's own check also asks for AES, which a Raspberry Pi 4 lacks.
  # The second definition keeps Highway 1.0 from compiling its functions for cores with AES.
  set(disabled_targets "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128")
  target_compile_definitions(twiddle_internal INTERFACE HWY_COMPILE_ONLY_STATIC
                             TOOLCHAIN_MISS_SYS_AUXV_H)
  # At -O1, GCC 12 for ARM never finishes this file.
  set_property(SOURCE fft/cpu/kernels.cpp APPEND PROPERTY COMPILE_OPTIONS -O3)
elseif(TWIDDLE_SANITIZE)
  # The unrolled FFT takes minutes to compile with every check on every width.
  add_compile_options(-UHWY_DISABLED_TARGETS
                      "-DHWY_DISABLED_TARGETS=(~(HWY_AVX2|HWY_EMU128|HWY_SCALAR))")
endif()
if(TWIDDLE_SANITIZE)
  set_property(SOURCE fft/cpu/bundle_kernels.cpp fft/cpu/kernels.cpp pipeline/cpu/fft_ends.cpp
               pipeline/cpu/kernels.cpp APPEND PROPERTY COMPILE_OPTIONS
               -fno-sanitize=pointer-overflow,null,alignment,object-size,vptr
               -fno-sanitize-address-use-after-scope -g0)
endif()
target_compile_definitions(twiddle_internal INTERFACE "HWY_DISABLED_TARGETS=(${disabled_targets})")

add_library(twiddle STATIC
  check/check.cpp
  compose/cross_plan.cpp
  compose/expression.cpp
  compose/pipeline.cpp
  compose/plan.cpp
  compose/segment.cpp
  compose/segment_runner.cpp
  core/allocation.cpp
  core/cpu_backend.cpp
  core/cuda_libraries.cpp
  core/device.cpp
  core/disk_cache.cpp
  core/plan_queue.cpp
  core/queue.cpp
  core/shape.cpp
  core/share.cpp
  core/staging.cpp
  core/text.cpp
  core/thread_pool.cpp
  core/view.cpp
  dsp/channelizer.cpp
  dsp/correlator.cpp
  dsp/filter.cpp
  dsp/fir.cpp
  dsp/float_range.cpp
  dsp/forms.cpp
  dsp/loops.cpp
  dsp/match_finder.cpp
  dsp/matched_bank.cpp
  dsp/overlap_save.cpp
  dsp/rate_step.cpp
  dsp/resampler.cpp
  dsp/stft.cpp
  dsp/stream_plan.cpp
  dsp/tuner.cpp
  dsp/tuner_plan.cpp
  dsp/upfirdn.cpp
  fft/chirp.cpp
  fft/cpu/axis_fft.cpp
  fft/cpu/bundle_fft.cpp
  fft/cpu/bundle_kernels.cpp
  fft/cpu/columns.cpp
  fft/cpu/complex_fft.cpp
  fft/cpu/engine.cpp
  fft/cpu/kernels.cpp
  fft/cpu/line_fft.cpp
  fft/cpu/real_fft.cpp
  fft/cpu/real_rows.cpp
  fft/cpu/split_fft.cpp
  fft/cpu/strided_engine.cpp
  fft/engine.cpp
  fft/fft.cpp
  fft/pass_plan.cpp
  fft/split_plan.cpp
  fft/strided.cpp
  fft/strided_view.cpp
  math/checksum.cpp
  math/format.cpp
  math/quantity.cpp
  math/roots.cpp
  math/units.cpp
  math/window.cpp
  modem/code/convolutional.cpp
  modem/code/viterbi.cpp
  modem/constellation.cpp
  modem/cpu/forms.cpp
  modem/cpu/kernels.cpp
  modem/cpu/trials.cpp
  modem/engine.cpp
  modem/layout.cpp
  modem/link.cpp
  modem/link_model.cpp
  modem/modem.cpp
  modem/packets/decoder.cpp
  modem/packets/fields.cpp
  modem/packets/format.cpp
  modem/packets/receiver.cpp
  modem/packets/transmitter.cpp
  modem/pilots.cpp
  modem/receiver/demodulator.cpp
  modem/receiver/equalizer.cpp
  modem/receiver/loops.cpp
  modem/receiver/symbol_transform.cpp
  modem/receiver/synchronizer.cpp
  modem/tables.cpp
  pipeline/cpu/executor.cpp
  pipeline/cpu/fft_ends.cpp
  pipeline/cpu/formula.cpp
  pipeline/cpu/kernels.cpp
  pipeline/cpu/merged_passes.cpp
  pipeline/cpu/passes.cpp
  pipeline/cpu/readers.cpp
  pipeline/cpu/writers.cpp
  pipeline/chirps.cpp
  pipeline/form_names.cpp
  pipeline/framing.cpp
  pipeline/kernel_source.cpp
  pipeline/list.cpp
  pipeline/runner.cpp
  pipeline/team_plan.cpp
  render/camera.cpp
  render/color_map.cpp
  render/cpu/engine.cpp
  render/cpu/grid_fft.cpp
  render/cpu/kernels.cpp
  render/cpu/weighted.cpp
  render/exact.cpp
  render/footprint.cpp
  render/image.cpp
  render/kernel.cpp
  render/locate.cpp
  render/neighbors.cpp
  render/rasterizer.cpp
  render/particles.cpp
  render/plan.cpp
  render/power/cpu.cpp
  render/power/estimator.cpp
  render/power/mesh.cpp
  render/renderer.cpp
  render/scene.cpp
  render/scheme.cpp
  render/transformer.cpp
  signal/signal.cpp
  spectrum/bursts.cpp
  spectrum/channel_rows.cpp
  spectrum/detection/boxes.cpp
  spectrum/detection/detector.cpp
  spectrum/detection/floor.cpp
  spectrum/detection/tracks.cpp
  spectrum/engine.cpp
  spectrum/fetch.cpp
  spectrum/frame_powers.cpp
  spectrum/measure.cpp
  spectrum/peaks.cpp
  spectrum/product_store.cpp
  spectrum/setup.cpp
  spectrum/spectrum.cpp
  spectrum/totals.cpp
  spectrum/traces.cpp
  stream/channel.cpp
  stream/latencies.cpp
  stream/processors.cpp
  stream/ring.cpp
  wifi/channels.cpp
  wifi/coding.cpp
  wifi/decoder.cpp
  wifi/receiver.cpp
  wifi/spur_canceller.cpp
  wifi/symbols.cpp
  wifi/transmitter.cpp
)
# Their numbers are finite, so a complex product need not look for infinities.
set_source_files_properties(modem/receiver/demodulator.cpp modem/receiver/equalizer.cpp
  modem/receiver/loops.cpp modem/receiver/synchronizer.cpp wifi/spur_canceller.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-trapping-math;$<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>")
# Without it the compiler will not vectorise a loop that chooses between floats.
set_property(SOURCE modem/cpu/kernels.cpp render/cpu/engine.cpp render/cpu/kernels.cpp
             render/cpu/weighted.cpp render/power/cpu.cpp pipeline/cpu/formula.cpp
             pipeline/cpu/kernels.cpp
             APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math -fno-math-errno)
add_library(twiddle::twiddle ALIAS twiddle)
target_compile_features(twiddle PUBLIC cxx_std_20)
target_include_directories(twiddle PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(twiddle PRIVATE $<BUILD_INTERFACE:twiddle_internal> PkgConfig::libhwy
                      Threads::Threads)

# All that touches files stands apart, so that the library itself needs no HDF5 or libarchive.
if(TWIDDLE_IO)
  include("${PROJECT_SOURCE_DIR}/cmake/twiddle-hdf5.cmake")
  twiddle_require(hdf5_FOUND HDF5 libhdf5-dev)
  set_property(TARGET PkgConfig::hdf5 PROPERTY IMPORTED_GLOBAL TRUE)
  twiddle_find_module(libarchive libarchive-dev)
  twiddle_find_module(sndfile libsndfile1-dev)
  twiddle_find_module(zlib zlib1g-dev)
  twiddle_find_package(Iconv libc6-dev)  # which on conda-forge is a library of its own
  twiddle_find_package(nlohmann_json nlohmann-json3-dev)
  add_library(twiddle_io STATIC
    io/archive.cpp
    io/arrays.cpp
    io/audio.cpp
    io/containers.cpp
    io/corrections.cpp
    io/encoding.cpp
    io/hdf5_file.cpp
    io/hdf5_samples.cpp
    io/layout.cpp
    io/names.cpp
    io/npy.cpp
    io/npy_array.cpp
    io/output_file.cpp
    io/particles/fields.cpp
    io/particles/gadget.cpp
    io/particles/gadget_hdf5.cpp
    io/particles/hdf5.cpp
    io/particles/parts.cpp
    io/particles/phantom.cpp
    io/particles/phantom_binary.cpp
    io/particles/stated_units.cpp
    io/particles/table.cpp
    io/particles/tipsy.cpp
    io/radio/radio_source.cpp
    io/recoder.cpp
    io/recording.cpp
    io/recording_writer.cpp
    io/sdriq.cpp
    io/sigmf.cpp
    io/sigmf_writer.cpp
    io/source.cpp
    io/text/cells.cpp
    io/text/number_list.cpp
    io/text/samples.cpp
    io/text/stated_rate.cpp
    io/text/table.cpp
    io/times.cpp
    io/wav.cpp
    jobs/fft/batches.cpp
    jobs/fft/file_fft.cpp
    jobs/fft/lines.cpp
    jobs/ofdm/assembler.cpp
    jobs/ofdm/receive.cpp
    jobs/ofdm/receive_packets.cpp
    jobs/ofdm/transmission.cpp
    jobs/ofdm/transmit.cpp
    jobs/ofdm/transmit_packets.cpp
    jobs/signal/channelize.cpp
    jobs/signal/correlate.cpp
    jobs/signal/extract.cpp
    jobs/signal/number_files.cpp
    jobs/signal/piece_reader.cpp
    jobs/signal/sample_sink.cpp
    jobs/snapshot.cpp
    jobs/snapshot_weight.cpp
    jobs/spectrum/analysis.cpp
    jobs/spectrum/captures.cpp
    jobs/spectrum/chunk_reader.cpp
    jobs/spectrum/clipping.cpp
    jobs/spectrum/worker.cpp
    jobs/spectrum/worker_plan.cpp
    jobs/spectrum/level_watch.cpp
    jobs/spectrum/mask.cpp
    jobs/spectrum/mask_file.cpp
    jobs/spectrum/merge.cpp
    jobs/spectrum/stream_prefetcher.cpp
    jobs/spectrum/tuned_stream.cpp
    jobs/spectrum/viewport.cpp
    jobs/spectrum/watch.cpp
    jobs/spectrum/zoom.cpp
    jobs/wifi_recording.cpp
  )
  add_library(twiddle::io ALIAS twiddle_io)
  target_link_libraries(twiddle_io PUBLIC twiddle PRIVATE $<BUILD_INTERFACE:twiddle_internal>
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::hdf5 PkgConfig::libarchive
    PkgConfig::sndfile PkgConfig::zlib ${Iconv_LIBRARIES})
  pkg_check_modules(matio QUIET IMPORTED_TARGET GLOBAL matio)
  if(matio_FOUND)
    target_sources(twiddle_io PRIVATE io/matlab.cpp)
    target_link_libraries(twiddle_io PRIVATE PkgConfig::matio)
  else()
    message(STATUS "MATLAB files before version 7.3 are left out; they need libmatio-dev")
    target_sources(twiddle_io PRIVATE io/no_matlab.cpp)
  endif()
  twiddle_add_radios(twiddle_io)
  twiddle_compile_quickly(twiddle_io)
  if(NOT TWIDDLE_SANITIZE)
    set_source_files_properties(jobs/fft/batches.cpp jobs/fft/lines.cpp
      jobs/signal/channelize.cpp jobs/signal/extract.cpp jobs/signal/piece_reader.cpp
      jobs/spectrum/viewport.cpp PROPERTIES COMPILE_OPTIONS -O2)
    set_source_files_properties(io/npy.cpp jobs/spectrum/clipping.cpp jobs/spectrum/watch.cpp
      PROPERTIES COMPILE_OPTIONS -O3)
  endif()
  twiddle_join_sources(twiddle_io)
endif()

twiddle_join_sources(twiddle)

if(NOT TWIDDLE_HAS_CUDA)
  target_sources(twiddle PRIVATE no_cuda.cpp)
  return()
endif()

# The library carries the headers that kernels include, for those that it compiles at run time.
file(GLOB kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ../include/twiddle/detail/stages/*)
foreach(name IN ITEMS block_fft.cuh block_passes.hpp butterflies.inl complex.hpp mixed_passes.hpp
                      rtc_std.hpp sample_types.hpp scalar_math.hpp two_phase.cuh two_phase.hpp)
  list(APPEND kernel_headers include/twiddle/detail/${name})
endforeach()
list(APPEND kernel_headers include/twiddle/sample_format.hpp src/dsp/cells.hpp
     src/dsp/pick_channels.hpp src/dsp/stages.hpp src/fft/gpu/arguments.hpp
     src/fft/gpu/long_kernel.cuh src/fft/gpu/plain_io.cuh src/modem/alphabet.hpp
     src/modem/gpu/forms.cuh src/modem/gpu/team_symbol.cuh src/modem/packing.hpp
     src/modem/stages.hpp src/modem/symbol.hpp)
list(TRANSFORM kernel_headers PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE kernel_header_paths)
add_custom_command(OUTPUT kernel_headers.cpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${kernel_headers}"
          -DOUTPUT=kernel_headers.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed_headers.cmake
  DEPENDS ${kernel_header_paths} ../cmake/embed_headers.cmake)

# These alone see CUDA's headers.
add_library(twiddle_gpu OBJECT
  core/gpu/compiler.cpp
  core/gpu/cuda.cpp
  core/gpu/gpu_backend.cpp
  core/gpu/kernel.cpp
  core/gpu/module.cpp
  core/gpu/probe.cu
  core/gpu/profiler.cpp
  core/gpu/shared_library.cpp
  core/gpu/stream_queue.cpp
  dsp/gpu/catalog.cu
  dsp/gpu/loops.cu
  fft/gpu/cluster_kernels.cu
  fft/gpu/cufft_library.cpp
  fft/gpu/cufft_transform.cpp
  fft/gpu/engine.cpp
  fft/gpu/long_transform.cpp
  fft/gpu/planner.cpp
  fft/gpu/row_kernels.cu
  fft/gpu/steps.cu
  fft/gpu/strided_copy.cu
  fft/gpu/strided_engine.cpp
  fft/gpu/two_phase_kernel.cpp
  modem/gpu/catalog.cu
  modem/gpu/tile_kernel.cu
  modem/gpu/trial_kernel.cu
  modem/gpu/trial_steps.cu
  modem/gpu/trials.cpp
  pipeline/gpu/choose.cpp
  pipeline/gpu/fused.cpp
  pipeline/gpu/long.cpp
  pipeline/gpu/staged.cu
  render/gpu/deposit_kernel.cu
  render/gpu/direct_kernel.cu
  render/gpu/engine.cu
  render/gpu/spread_kernel.cu
  render/gpu/weighted_kernel.cu
  render/power/gpu.cu
  spectrum/gpu/catalog.cpp
  spectrum/gpu/cf32.cu
  spectrum/gpu/channel_rows.cu
  spectrum/gpu/ci16.cu
  spectrum/gpu/ci8.cu
  spectrum/gpu/general.cu
  spectrum/gpu/levels.cu
  spectrum/gpu/products.cu
  spectrum/gpu/rf32.cu
  spectrum/gpu/ri16.cu
  kernel_headers.cpp
)
target_link_libraries(twiddle_gpu PRIVATE twiddle_internal CUDA::toolkit)
target_compile_options(twiddle_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(TWIDDLE_FEW_KERNELS)
  target_compile_definitions(twiddle_gpu PRIVATE TWIDDLE_FEW_KERNELS)
endif()
set_source_files_properties(core/gpu/shared_library.cpp PROPERTIES
  COMPILE_DEFINITIONS TWIDDLE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
twiddle_join_sources(twiddle_gpu)
target_sources(twiddle PRIVATE $<TARGET_OBJECTS:twiddle_gpu>)
target_link_libraries(twiddle INTERFACE $<LINK_ONLY:CUDA::cudart_static> ${CMAKE_DL_LIBS})
