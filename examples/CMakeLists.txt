twiddle_sanitize_only_if_asked()

# Each example checks its own answer, and runs as a test. Status 77 means that it found no card.
function(twiddle_example source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE twiddle::twiddle Threads::Threads)
  add_test(NAME Example.${name} COMMAND example-${name})
  set_tests_properties(Example.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

twiddle_example(batch_fft.cpp)
twiddle_example(channels.cpp)
twiddle_example(modem.cpp)
twiddle_example(render.cpp)
twiddle_example(spectrum.cpp)
if(TWIDDLE_HAS_CUDA)
  twiddle_example(custom_stages.cu)
endif()
