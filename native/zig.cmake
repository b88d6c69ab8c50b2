# A toolchain file for the Clang, libc++ and system headers of the `ziglang` package, which Python_EXECUTABLE must have.
# It builds the package on Windows, and for any system from any other. ZIG_TARGET is such as x86_64-windows-gnu.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES Python_EXECUTABLE ZIG_TARGET)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -X utf8 -c "import shutil, ziglang; print(shutil.which('zig', path=ziglang.__path__[0]))"
  OUTPUT_VARIABLE zig OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF8 COMMAND_ERROR_IS_FATAL ANY
)
file(TO_CMAKE_PATH "${zig}" zig)
set(CMAKE_CXX_COMPILER "${zig}" c++)
# Without a target, zig would use every instruction of the machine that builds. Without -g0, it adds debugging data.
set(CMAKE_CXX_FLAGS_INIT "-target ${ZIG_TARGET} -g0")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)  # zig takes only some of a linker's options
