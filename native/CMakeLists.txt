cmake_minimum_required(VERSION 3.20)
if(ZIG_TARGET)
  set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
endif()
project(surefoot LANGUAGES CXX)
if(ZIG_TARGET)
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)  # zig makes no macOS bundles, and Python loads either kind
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
include_directories(src)
# MSVC has no vector types, and GCC for Windows does not align the stack for AVX.
if(MSVC OR (WIN32 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  message(FATAL_ERROR "On Windows, Surefoot needs the Clang of zig.cmake. `pip install .` fetches and uses it.")
endif()

find_package(Threads REQUIRED)
add_library(threads INTERFACE)
target_link_libraries(threads INTERFACE Threads::Threads)
add_library(solver INTERFACE)
target_link_libraries(solver INTERFACE threads)

# Compiles a source once, for every module that links the library. No archive is made, so no archiver is needed.
function(add_objects library name source)
  add_library(${name} OBJECT ${source})
  target_sources(${library} INTERFACE $<TARGET_OBJECTS:${name}>)
endfunction()

add_objects(threads thread_pool src/runtime/thread_pool.cpp)
add_objects(solver stopwatch src/runtime/stopwatch.cpp)

# Of the target. CMAKE_SYSTEM_PROCESSOR is the builder's, where a Mac builds for the other kind of Mac.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" IS_X86)

# GCC copies structs 16 bytes at a time, and a wider load of the copy then stalls.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mmove-max=256 HAS_MOVE_MAX)
if(HAS_MOVE_MAX)
  set(MOVE_256 -mmove-max=256 -mstore-max=256)
  set(MOVE_512 -mmove-max=512 -mstore-max=512)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(MOVE_256 -mtune=skylake)  # does not split a load that may be unaligned
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC would pass any struct of more than four lanes through the stack.
  set(SCALARISE --param=sra-max-scalarization-size-Ospeed=4096)
  # It would clear and copy a struct of lanes with `rep`, whose start-up costs more than the work.
  set(NO_REP -mmemset-strategy=vector_loop:-1:noalign -mmemcpy-strategy=vector_loop:-1:noalign)
endif()

# The passes, once for each vector size. Without fused multiply-adds, all of them give the same bits.
function(add_kernels name bytes)
  add_objects(solver ${name} src/runtime/kernel.cpp)
  target_compile_definitions(${name} PRIVATE SUREFOOT_KERNELS=${name}_kernels SUREFOOT_BYTES=${bytes})
  target_compile_options(${name} PRIVATE -Wall -ffp-contract=off -fno-math-errno -fno-exceptions -fno-rtti ${SCALARISE} ${ARGN})
endfunction()

add_kernels(scalar 0)
add_kernels(baseline 16)
if(IS_X86)
  add_kernels(avx2 32 -mavx2 ${MOVE_256} ${NO_REP})
  add_kernels(avx512 64 -mavx512f -mavx512dq ${MOVE_512} ${NO_REP} -Wno-uninitialized)  # GCC 12 warns of its own intrinsics
endif()

# The trainer's passes. These do fuse multiply-adds, so a policy's bits depend on the instruction set.
add_library(learning INTERFACE)
target_link_libraries(learning INTERFACE threads)
function(add_learning_kernels name bytes)
  add_objects(learning ${name} src/learning/kernel.cpp)
  target_compile_definitions(${name} PRIVATE SUREFOOT_KERNELS=${name} SUREFOOT_BYTES=${bytes})
  target_compile_options(${name} PRIVATE -Wall -O3 -ffp-contract=fast -fno-math-errno -fno-exceptions -fno-rtti ${ARGN})
endfunction()

add_learning_kernels(learning_baseline 16)
if(IS_X86)
  add_learning_kernels(learning_avx2 32 -mavx2 -mfma ${MOVE_256})
  add_learning_kernels(learning_avx512 64 -mavx512f -mavx512dq -mfma ${MOVE_512} -Wno-uninitialized)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core NO_EXTRAS src/python/bindings.cpp src/python/moves.cpp)
set_source_files_properties(src/python/bindings.cpp PROPERTIES COMPILE_OPTIONS -O3)  # vectorises the checks of input
set_source_files_properties(src/python/moves.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno")
target_link_libraries(_core PRIVATE solver)
pybind11_add_module(_numbers NO_EXTRAS src/python/numbers.cpp)
pybind11_add_module(_tape NO_EXTRAS src/python/tape.cpp)
target_link_libraries(_tape PRIVATE threads)
target_compile_options(_tape PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
pybind11_add_module(_search NO_EXTRAS src/python/search.cpp)
target_link_libraries(_search PRIVATE solver)
target_compile_options(_search PRIVATE -O3 -ffp-contract=fast -fno-math-errno -Wno-psabi)
pybind11_add_module(_raster NO_EXTRAS src/python/raster.cpp)
target_compile_options(_raster PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
pybind11_add_module(_learning NO_EXTRAS src/python/learning.cpp)
target_link_libraries(_learning PRIVATE learning)
target_compile_options(_learning PRIVATE -O3)
pybind11_add_module(_fitting NO_EXTRAS src/python/fitting.cpp)
target_compile_options(_fitting PRIVATE -O3 -ffp-contract=off -fno-math-errno)
python_add_library(rotations MODULE WITH_SOABI src/python/rotations.cpp)
target_link_libraries(rotations PRIVATE Python::NumPy)
target_compile_options(rotations PRIVATE -O3 -ffp-contract=off -fno-math-errno)
install(TARGETS _core _tape _numbers _search _raster _learning _fitting rotations DESTINATION surefoot/native)
