# find_package(warpsmith) gives the executable warpsmith::warpsmith and this function:
#
#   warpsmith_optimize(TARGET PLAN file [STRICT] [COMMAND program args...] [ARGS args...] [OPTIONS options...])
#
# TARGET's CUDA sources are compiled as the plan rewrites them, and the target TARGET_tune refreshes the plan.

if(NOT TARGET warpsmith::warpsmith)
  add_executable(warpsmith::warpsmith IMPORTED GLOBAL)
  get_filename_component(_warpsmith_tool "${CMAKE_CURRENT_LIST_DIR}/../../../bin/warpsmith" ABSOLUTE)
  set_target_properties(warpsmith::warpsmith PROPERTIES IMPORTED_LOCATION "${_warpsmith_tool}")
  unset(_warpsmith_tool)
endif()

function(warpsmith_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STRICT" "PLAN" "COMMAND;ARGS;OPTIONS")
  if(NOT TARGET "${target}" OR NOT arg_PLAN OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: warpsmith_optimize(TARGET PLAN file [STRICT] [COMMAND ...] [ARGS ...] [OPTIONS ...])")
  endif()
  get_filename_component(plan "${arg_PLAN}" ABSOLUTE)
  if(WARPSMITH_TUNING)
    _warpsmith_add_tuning("${target}" "${plan}" "${arg_COMMAND}" "${arg_ARGS}" "${arg_OPTIONS}")
    return()
  endif()
  _warpsmith_add_tuning_build("${target}")

  # A plan that appears later makes CMake run again, and the changed command then rebuilds the objects.
  file(GLOB present CONFIGURE_DEPENDS "${plan}")
  if(NOT EXISTS "${plan}" AND NOT arg_STRICT)
    message(STATUS "warpsmith: there is no ${arg_PLAN} yet, so ${target} is built as written; "
                   "build ${target}_tune on a GPU to make it")
    return()
  endif()
  get_target_property(launcher warpsmith::warpsmith IMPORTED_LOCATION)
  list(APPEND launcher nvcc --plan "${plan}")
  if(arg_STRICT)
    list(APPEND launcher --strict)
  endif()
  set_target_properties("${target}" PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}")
  # Makefile generators do not rebuild for a changed launcher, but do for a changed definition.
  target_compile_definitions("${target}" PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:WARPSMITH_PLANNED>")
endfunction()

# Tuning needs the program as written, so it is built in a tree of its own with this one's settings.
function(_warpsmith_add_tuning_build target)
  set(tree "${CMAKE_BINARY_DIR}/warpsmith-tuning")
  set(settings "")
  get_cmake_property(names CACHE_VARIABLES)
  foreach(name IN LISTS names)
    get_property(type CACHE "${name}" PROPERTY TYPE)
    if(NOT type MATCHES "^(INTERNAL|STATIC)$")
      string(REPLACE "UNINITIALIZED" "STRING" type "${type}")
      string(APPEND settings "set([==[${name}]==] [==[$CACHE{${name}}]==] CACHE ${type} \"\" FORCE)\n")
    endif()
  endforeach()
  file(WRITE "${tree}.cmake" "${settings}")
  add_custom_target("${target}_tune"
    COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_SOURCE_DIR}" -B "${tree}" -G "${CMAKE_GENERATOR}" -C "${tree}.cmake"
            -DWARPSMITH_TUNING=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    COMMAND "${CMAKE_COMMAND}" --build "${tree}" --config "$<CONFIG>" --target "${target}_tune"
    USES_TERMINAL VERBATIM)
endfunction()

function(_warpsmith_add_tuning target plan command arguments options)
  get_target_property(type "${target}" TYPE)
  if(NOT command AND type STREQUAL "EXECUTABLE")
    set(command "${target}")
  elseif(NOT command)
    add_custom_target("${target}_tune"
      COMMAND "${CMAKE_COMMAND}" -E echo "warpsmith: ${target} is a library, so tuning it needs a COMMAND that uses it"
      COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    return()
  endif()
  list(POP_FRONT command program)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  get_target_property(folder "${target}" SOURCE_DIR)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/${target}.warpsmith")
  file(MAKE_DIRECTORY "${work}")
  add_custom_target("${target}_tune"
    COMMAND warpsmith::warpsmith capture -o "${work}/capture" -- "${program}" ${command} ${arguments}
    COMMAND warpsmith::warpsmith optimize "$<FILTER:$<TARGET_PROPERTY:${target},SOURCES>,INCLUDE,\\.cu$>"
            -o "${work}/optimized/" --capture "${work}/capture" --plan "${plan}" -p "${CMAKE_BINARY_DIR}" ${options}
    WORKING_DIRECTORY "${folder}"
    COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)
  add_dependencies("${target}_tune" "${target}")
endfunction()
