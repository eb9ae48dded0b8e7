# Warns of a fault in nvcc 12.0 that changes the options of a plan. The library's own code avoids it.
if(CMAKE_CUDA_COMPILER_VERSION MATCHES "^12\\.0\\.")
  message(WARNING
    "Outside templates, nvcc 12.0 silently drops the designated initializers that follow a skipped "
    "member, such as .stream in {.shape = {8}, .stream = s}. In your own .cu files, assign Twiddle's "
    "options one at a time, or use CUDA 12.1 or later. Files that end in .cpp are not affected.")
endif()
