# A project that uses Twiddle: the installed copy or, given TWIDDLE_SOURCE, a checkout.
cmake_minimum_required(VERSION 3.22)
project(customer CXX)

if(TWIDDLE_SOURCE)
  add_subdirectory(${TWIDDLE_SOURCE} twiddle EXCLUDE_FROM_ALL)
else()
  find_package(twiddle 0.1 REQUIRED COMPONENTS io)
endif()

add_executable(customer main.cpp)
target_link_libraries(customer PRIVATE twiddle::io)
