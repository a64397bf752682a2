"""An unchanged LibTorch program gets the devices through `exec` and crosswire_add_test()."""

import os
import re
import subprocess
import sys

from driver import CROSSWIRE, ROOT


def test_a_consumers_tests_pass_fail_and_skip(tmp_path):
    cmake = os.environ.get("CMAKE_UNDER_TEST", "cmake")
    options = [f"-DCROSSWIRE_PYTHON={sys.executable}", f"-DCROSSWIRE_COMMAND={CROSSWIRE}"]
    subprocess.run([cmake, "-S", ROOT / "ci/tests/consumer", "-B", tmp_path, *options], check=True)
    subprocess.run([cmake, "--build", tmp_path], check=True)
    ctest = [cmake.removesuffix("cmake") + "ctest", "--test-dir", tmp_path, "-L", "multigpu"]
    output = subprocess.run(ctest, capture_output=True, text=True).stdout
    results = dict(re.findall(r"Test +#\d+: ([\w-]+) \.+[ *]+(Not Run|\w+)", output))
    assert {name: result for name, result in results.items() if "crosswire" not in name} == {
        "third-device": "Passed",
        "past-the-last": "Failed",
        "gap": "Skipped",
        "all-skipped": "Failed",
        "unusable": "Not Run",
    }, output
