# Writes OUTPUT, the definition of kernel_headers(): the text of each of FILES, under its name in an
# #include. Every standard header that they name is given as rtc_std.hpp, since NVRTC has none.
set(entries "")
set(standard_headers "")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" text)
  string(REGEX REPLACE "^(include|src)/" "" name "${file}")
  string(APPEND entries "    {\"${name}\", R\"header(${text})header\"},\n")
  string(REGEX MATCHALL "#include <[^>]+>" includes "${text}")
  list(APPEND standard_headers ${includes})
endforeach()
list(REMOVE_DUPLICATES standard_headers)
list(TRANSFORM standard_headers REPLACE "#include <(.*)>" "\\1")
foreach(name IN LISTS standard_headers)
  string(APPEND entries "    {\"${name}\", \"#include \\\"twiddle/detail/rtc_std.hpp\\\"\\n\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"core/gpu/kernel_headers.hpp\"

std::span<const twiddle::gpu::SourceFile> twiddle::gpu::kernel_headers() {
  static constexpr SourceFile files[] = {
${entries}  };
  return files;
}
")
