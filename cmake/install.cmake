# What `cmake --install` and CPack give: the command, the libraries, their headers and a CMake package.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/twiddle")

install(DIRECTORY include/twiddle TYPE INCLUDE)
install(TARGETS twiddle EXPORT twiddle INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT twiddle NAMESPACE twiddle:: FILE twiddle-targets.cmake DESTINATION "${package_dir}")
if(TWIDDLE_IO)
  set_target_properties(twiddle_io PROPERTIES EXPORT_NAME io)
  install(TARGETS twiddle_io EXPORT twiddle-io)
  install(EXPORT twiddle-io NAMESPACE twiddle:: FILE twiddle-io.cmake DESTINATION "${package_dir}")
endif()
if(TWIDDLE_CLI)
  install(TARGETS twiddle_cli)
endif()
if(TWIDDLE_CLI AND NOT CMAKE_CROSSCOMPILING)
  # Installs what the command prints, given these arguments.
  function(twiddle_install_output folder name)
    set(file "${PROJECT_BINARY_DIR}/generated/${name}")
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated")
    list(JOIN ARGN " " arguments)
    install(CODE "execute_process(COMMAND \"$<TARGET_FILE:twiddle_cli>\" ${arguments}
                  OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES "${file}" DESTINATION "${folder}")
  endfunction()
  twiddle_install_output("${CMAKE_INSTALL_MANDIR}/man1" twiddle.1 manual)
  twiddle_install_output("${CMAKE_INSTALL_DATADIR}/bash-completion/completions" twiddle completion bash)
  twiddle_install_output("${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" twiddle.fish completion fish)
  # Debian's zsh looks in the first under /usr, and every zsh in the second under /usr/local.
  twiddle_install_output("${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions" _twiddle completion zsh)
  twiddle_install_output("${CMAKE_INSTALL_DATADIR}/zsh/site-functions" _twiddle completion zsh)
endif()
if(TARGET twiddle-mpi)
  install(TARGETS twiddle-mpi COMPONENT mpi)
endif()
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

if(TARGET PkgConfig::matio)
  set(io_extras matio)
endif()
configure_file(cmake/twiddle-config.cmake.in twiddle-config.cmake @ONLY)
write_basic_package_version_file(twiddle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/twiddle-hdf5.cmake cmake/twiddle-nvcc.cmake
              "${PROJECT_BINARY_DIR}/twiddle-config.cmake"
              "${PROJECT_BINARY_DIR}/twiddle-config-version.cmake" DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  # twiddle-mpi is left out, so that the package needs no MPI.
  set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};twiddle;Unspecified;/")
  set(CPACK_PACKAGE_CONTACT "The Twiddle project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # The libraries are static, so those who link them need these too.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwy-dev, pkg-config, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      "libhdf5-dev, libarchive-dev, libmatio-dev, libsndfile1-dev, zlib1g-dev")
  # It is loaded only when a radio is read.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS soapysdr-module-all)
  include(CPack)
endif()
