# The optional peers, which `./dev bench` installs into the folder TWIDDLE_PEERS.
file(GLOB ducc0 ${TWIDDLE_PEERS}/ducc0-*/src)
file(GLOB mathdx ${TWIDDLE_PEERS}/lib/python*/site-packages/nvidia/mathdx/include)
file(GLOB mkl ${TWIDDLE_PEERS}/lib/libmkl_rt.so.*)

# These are the flags of ducc0's own build from source.
add_library(ducc0_peer STATIC ducc0.cpp ${ducc0}/ducc0/infra/mav.cc
            ${ducc0}/ducc0/infra/string_utils.cc ${ducc0}/ducc0/infra/threading.cc)
target_include_directories(ducc0_peer SYSTEM PRIVATE ${ducc0})
target_compile_features(ducc0_peer PRIVATE cxx_std_20)
target_compile_options(ducc0_peer PRIVATE -w -O3 -march=native -ffast-math)

target_sources(twiddle-bench PRIVATE best_peer.cpp)
target_include_directories(twiddle-bench SYSTEM PRIVATE ${TWIDDLE_PEERS}/include)
# MKL has functions with the names of FFTW's, so FFTW must come before it.
target_link_libraries(twiddle-bench PRIVATE ducc0_peer ${fftw3f_LINK_LIBRARIES} ${mkl})
set_property(SOURCE ../main.cpp DIRECTORY .. PROPERTY COMPILE_DEFINITIONS TWIDDLE_HAS_PEERS)

if(TWIDDLE_HAS_CUDA)
  target_sources(twiddle-bench PRIVATE fused_peer.cu gpu_vkfft.cpp)
  target_include_directories(twiddle-bench SYSTEM PRIVATE ${mathdx})
  # VkFFT needs the driver, so it is a module that only a machine with a card loads.
  add_library(twiddle-vkfft MODULE vkfft.cpp)
  target_compile_features(twiddle-vkfft PRIVATE cxx_std_20)
  target_link_libraries(twiddle-vkfft PRIVATE CUDA::cuda_driver CUDA::nvrtc CUDA::cudart_static)
  set_target_properties(twiddle-vkfft PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(twiddle-bench twiddle-vkfft)
endif()
