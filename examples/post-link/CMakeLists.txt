# Rewrites a target after each link. For a HIP library or program, the last two commands are the same.
#
#     cmake -S . -B build -DCMAKE_C_COMPILER=clang-22 && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(spmv C)

set(AMDGPU --target=amdgcn-amd-amdhsa -mcpu=gfx906)
add_executable(spmv ../spmv.cl)
set_source_files_properties(../spmv.cl PROPERTIES LANGUAGE C)
set_target_properties(spmv PROPERTIES SUFFIX .hsaco)
target_compile_options(spmv PRIVATE ${AMDGPU} -nogpulib -O3 "SHELL:-x cl")
target_link_options(spmv PRIVATE ${AMDGPU})

find_program(GCNREWRITE gcnrewrite REQUIRED)
add_custom_command(TARGET spmv POST_BUILD COMMAND ${GCNREWRITE} $<TARGET_FILE:spmv> $<TARGET_FILE:spmv> VERBATIM)
