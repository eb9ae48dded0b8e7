# The warnings, sanitizers and optimisation of the targets in this project.
set(common_warnings -Wall -Wextra -Wshadow $<$<BOOL:${TWIDDLE_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${common_warnings};-Wpedantic;-Wconversion>")
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 sees an overlap in "text" + std::string where there is none (its bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(TWIDDLE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()

if(TWIDDLE_SANITIZE)
  set(sanitizer_options -fsanitize=${TWIDDLE_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_compile_options(${sanitizer_options})
  add_link_options(-fsanitize=${TWIDDLE_SANITIZE})
endif()
if(TWIDDLE_SANITIZE MATCHES "thread|fuzzer")  # Neither a race nor a parser depends on the vector width.
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
endif()

# For a folder outside the library. Its objects may then be those of a release, which ccache makes once.
macro(twiddle_sanitize_only_if_asked)
  if(TWIDDLE_SANITIZE MATCHES address AND NOT TWIDDLE_SANITIZE_ALL)
    get_directory_property(options COMPILE_OPTIONS)
    list(REMOVE_ITEM options ${sanitizer_options})
    set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
    set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG")
    set(TWIDDLE_SANITIZE "")
  endif()
endmacro()

# For targets with no inner loops of their own, which then build in half the time.
function(twiddle_compile_quickly)
  set(level -O1)
  if(TWIDDLE_SANITIZE AND NOT TWIDDLE_SANITIZE MATCHES fuzzer)
    set(level -O0)
  endif()
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:${level}>)
  endforeach()
endfunction()

# twiddle_precompile(TARGET HEADER...) precompiles these and the usual standard headers for the
# target's C++ files, which saves about a third of their time. clang-tidy reads each file without
# them, and so finds any include that is missing.
function(twiddle_precompile target)
  set(headers algorithm chrono complex filesystem functional map memory mutex numeric optional
      ranges sstream thread vector ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
