# libFuzzer targets. They need Clang, and so a build folder of their own:
#   cmake -B build/fuzz -G Ninja -DSLUICE_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_PREFIX_PATH=$PWD/.tools/build
#   ninja -C build/fuzz fuzz_job_file && build/fuzz/tests/fuzz/fuzz_job_file -max_total_time=60
function(sluice_fuzz_target name library)
  add_executable(fuzz_${name} ${name}.cc)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${name} PRIVATE ${library} -fsanitize=fuzzer)
endfunction()

sluice_fuzz_target(job_file sluice_job)
sluice_fuzz_target(delimited_text sluice_formats)
