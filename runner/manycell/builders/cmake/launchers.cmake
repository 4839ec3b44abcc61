# `cmake --install` cannot change the RPATH of a program that is behind a launcher. So such programs
# are linked with the RPATH that they are to have, and with the folders of the build's libraries.

# Set `result` to the targets of a folder and of all its subfolders.
function(_manycell_list_targets folder result)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  get_property(subfolders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    _manycell_list_targets("${subfolder}" subfolder_targets)
    list(APPEND targets ${subfolder_targets})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# Link each program that is to have an RPATH after installing with that RPATH from the start.
function(_manycell_link_as_installed)
  _manycell_list_targets("${CMAKE_SOURCE_DIR}" targets)
  set(programs "")
  set(library_folders "")
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      list(APPEND programs ${target})
    elseif(type STREQUAL "SHARED_LIBRARY")
      get_target_property(folder ${target} BINARY_DIR)
      get_property(output_folder TARGET ${target} PROPERTY LIBRARY_OUTPUT_DIRECTORY)
      cmake_path(APPEND folder "${output_folder}")
      list(APPEND library_folders "${folder}")
    endif()
  endforeach()

  foreach(program IN LISTS programs)
    get_target_property(install_rpath ${program} INSTALL_RPATH)
    get_target_property(uses_link_path ${program} INSTALL_RPATH_USE_LINK_PATH)
    if(install_rpath OR uses_link_path)
      set_property(TARGET ${program} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
      set_property(TARGET ${program} APPEND PROPERTY INSTALL_RPATH ${library_folders})
    endif()
  endforeach()
endfunction()

# The call waits until the project has defined all its targets.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _manycell_link_as_installed)
