# The warnings, sanitizers and optimisation of the targets in this project.
set(common_warnings -Wall -Wextra -Wshadow $<$<BOOL:${TWIDDLE_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${common_warnings};-Wpedantic;-Wconversion>")
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 sees an overlap in "text" + std::string where there is none (its bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # These versions suspect the value of an empty std::optional, and any reference that is returned by
  # a call with a temporary argument.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized;-Wno-dangling-reference>")
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")  # whose -Wconversion, unlike GCC's, takes this in
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-sign-conversion>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")  # Its notes are about GCC 10 and before.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi>)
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

# Compiles a target's C++ files in groups from one folder each, which saves time, since the
# headers are then read and instantiated once. Private names must differ within a folder. A file with
# options of its own stays alone, as does one that Highway includes for each instruction set.
# CMake's own unity files lie in the build folder, where ccache cannot share them between builds.
function(twiddle_join_sources target)
  if(NOT TWIDDLE_JOIN_SOURCES)
    return()
  endif()
  # GCC takes the joined files for headers, in which a member of a private type would be a fault.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
    get_source_file_property(is_generated ${source} GENERATED)
    if(options OR definitions OR is_generated)
      continue()
    endif()
    file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target")
    if(includes_itself)
      continue()
    endif()
    get_filename_component(folder ${source} DIRECTORY)
    if(DEFINED first_of_${folder} AND count_of_${folder} LESS 12)
      math(EXPR count_of_${folder} "${count_of_${folder}} + 1")
      set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
      set_property(SOURCE ${first_of_${folder}} APPEND PROPERTY COMPILE_OPTIONS
                   -include ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    else()
      set(first_of_${folder} ${source})
      set(count_of_${folder} 1)
    endif()
  endforeach()
endfunction()
