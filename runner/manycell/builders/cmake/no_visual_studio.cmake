# With MSVC, the module InstallRequiredSystemLibraries asks where Visual Studio is. On Linux that
# question is an error, so it gets the answer that there is none.
macro(cmake_host_system_information)
  if("${ARGV3}" MATCHES "^VS_[0-9]+_DIR$")
    set("${ARGV1}" "")
  else()
    _cmake_host_system_information(${ARGV})
  endif()
endmacro()
