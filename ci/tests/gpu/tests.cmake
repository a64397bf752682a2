# The tests that need a GPU. Each names its provider, so none can fall back to the emulator.

set(split --devices split ${environment})
# A case holds gigabytes of the host's memory, and the driver makes their contexts one at a time.
set(run run --jobs 6)
set(reports ${PROJECT_BINARY_DIR}/reports)

add_test(NAME gpu/doctor COMMAND ${crosswire} doctor ${split})
set_tests_properties(gpu/doctor PROPERTIES LABELS gpu FIXTURES_SETUP gpu)

# `processors` keeps CTest from starting more cases than there are cores.
function(crosswire_gpu_test name processors)
  add_test(NAME gpu/${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(gpu/${name} PROPERTIES LABELS gpu FIXTURES_REQUIRED gpu TIMEOUT 1800
    PROCESSORS ${processors} ENVIRONMENT "CROSSWIRE_UNDER_TEST=${crosswire};PYTHONPATH=${PROJECT_SOURCE_DIR}/ci/tests:$ENV{PYTHONPATH}")
endfunction()

crosswire_gpu_test(cases 4 ${crosswire} ${run} ${split} --count 3 --json ${reports}/cases.json)
crosswire_gpu_test(emulated-cases 4
  ${crosswire} ${run} --devices emulated ${environment} --count 3 --json ${reports}/emulated-cases.json)
crosswire_gpu_test(agreement 1 ${CROSSWIRE_PYTHON} ci/tests/verdict_table.py
  ${reports}/cases.json ${reports}/emulated-cases.json ${reports}/verdicts.tsv)
set_tests_properties(gpu/agreement PROPERTIES DEPENDS "gpu/cases;gpu/emulated-cases")
crosswire_gpu_test(faults 4 ${crosswire} ${run} --faults ${split} --json ${reports}/faults.json)
crosswire_gpu_test(four-devices 4
  ${crosswire} ${run} arguments gpytorch reference replica ${split} --count 4 --json ${reports}/four-devices.json)
# `split` has one node, so ranks/mesh-on-two-nodes skips. Any other skip is a fault.
set_tests_properties(gpu/cases PROPERTIES FAIL_REGULAR_EXPRESSION "([2-9]|[1-9][0-9]+) skip, ")
set_tests_properties(gpu/four-devices PROPERTIES FAIL_REGULAR_EXPRESSION "SKIP ")
# What holds on emulated devices must hold with real CUDA and NCCL.
foreach(suite ranks shift streams)
  crosswire_gpu_test(${suite} 4 ${CMAKE_COMMAND} -E env CROSSWIRE_TEST_ON_SPLIT=1
    ${CROSSWIRE_PYTHON} ${pytest} ci/tests/test_${suite}.py)
endforeach()
crosswire_gpu_test(nccl 3
  ${crosswire} exec ${split} --count 3 -- ${CROSSWIRE_PYTHON} ${pytest} fixtures/emulated/test_nccl.py)
crosswire_gpu_test(parallel-training 2 ${crosswire} check ${split} -- ${CROSSWIRE_PYTHON}
  -m torch.distributed.run --standalone --nproc-per-node 2 ci/tests/programs/parallel_training.py)
crosswire_gpu_test(launch-rules 4 ${crosswire} exec ${split} --count 3 --
  ${CROSSWIRE_PYTHON} ci/tests/programs/launch_rules.py compare fixtures/emulated/launch_rules.tsv)
crosswire_gpu_test(kernel-values 1
  ${CROSSWIRE_PYTHON} ci/tests/programs/generated_kernels.py compare fixtures/emulated/kernel_values.tsv)
crosswire_gpu_test(split 1
  ${crosswire} exec ${split} --count 4 -- ${CROSSWIRE_PYTHON} ${pytest} fixtures/split/test_split.py)
crosswire_gpu_test(reference 1
  ${crosswire} exec ${split} --count 4 -- $<TARGET_FILE:reference_plain_test>)
crosswire_gpu_test(reference-python 4
  ${crosswire} exec ${split} --count 3 -- ${CROSSWIRE_PYTHON} ${pytest} -m "not slow" reference_impl/tests -n 4)
# The runtime probes the driver in ways that are meant to fail, so only the kernels are judged.
crosswire_gpu_test(compute-sanitizer 1
  ${crosswire} exec ${split} -- env PYTORCH_NO_CUDA_MEMORY_CACHING=1
  compute-sanitizer --error-exitcode 1 --report-api-errors no
  $<TARGET_FILE:reference_plain_test> --gtest_filter=Fused*)
set_tests_properties(gpu/compute-sanitizer PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED;0 tests")

set_tests_properties(faults command/test_library PROPERTIES PROCESSORS 4)

file(GLOB suites CONFIGURE_DEPENDS ci/tests/gpu/test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  crosswire_gpu_test(${name} 2 ${CROSSWIRE_PYTHON} ${pytest} -rsP ${suite})
endforeach()

# The longest start first. Shift and streams are long because they mostly run one program at a time.
set_tests_properties(gpu/shift gpu/streams PROPERTIES PROCESSORS 2)
set_tests_properties(gpu/cases gpu/faults gpu/four-devices gpu/ranks gpu/shift gpu/streams
  gpu/test_own_code gpu/test_races PROPERTIES COST 600)
set_tests_properties(gpu/reference-python gpu/test_launch_check PROPERTIES COST 400)
