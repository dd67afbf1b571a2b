cmake_minimum_required(VERSION 3.16)
project(client C)
find_package(Rekindle 1.0 REQUIRED COMPONENTS ${NAMES})

foreach(name IN LISTS NAMES)
  string(REPLACE "-torch7" "" library ${name})
  add_executable(${name} ${library}.c)
  target_link_libraries(${name} Rekindle::${name})
endforeach()

if(TARGET Rekindle::THC)
  add_executable(demo demo.c)
  target_link_libraries(demo Rekindle::THC)
endif()
