"""Every CUDA function that names a device is one that `split` translates or refuses."""

import ctypes
import pathlib
import re
import subprocess

import pytest

from driver import CROSSWIRE, ROOT

LIBRARY = pathlib.Path(CROSSWIRE).parents[1] / "fixtures/cuda/libcrosswire_split.so"
DECLARATION = re.compile(r"CUDA(?:RT)?API\s+(cu\w+)\s*\(([^;{]*)\)\s*;")
NAMES_A_DEVICE = re.compile(
    r"\bCUdevice\b|\bint\s*\*?\s*(\w*[dD]evice(_arr)?|ordinal)\b"
    r"|MemLocation|memLocation|[mM]emAccessDesc|[mM]emPoolProps|memAllocationProp|3DPeerParms"
)


def declared_in(folder):
    for header in "cuda.h", "cuda_runtime_api.h":
        text = re.sub(r"/\*.*?\*/", "", (folder / header).read_text(), flags=re.DOTALL)
        renames = re.findall(r"#define\s+(cu\w+)\s+(?:__CUDA\w*_API_(PTDS|PTSZ)\()?(cu\w+)", text)
        symbols = {name: (symbol, suffix.lower()) for name, suffix, symbol in renames}
        for name, parameters in DECLARATION.findall(text):
            symbol, suffix = symbols.get(name, (name, ""))
            if NAMES_A_DEVICE.search(parameters):
                yield from [symbol, f"{symbol}_{suffix}"] if suffix else [symbol]


@pytest.mark.parametrize("version", ["12.9", "13.0"])
def test_no_function_that_names_a_device_is_left_to_the_real_driver(version):
    packages = f"cuda-version={version}", "cuda-cudart-dev_linux-64", "cuda-crt-dev_linux-64"
    command = [ROOT / "harness/provision/provision.sh", f"cuda-{version}", *packages]
    prefix = pathlib.Path(subprocess.check_output(command, text=True).strip())
    wanted = set(declared_in(prefix / "targets/x86_64-linux/include"))
    assert {"cudaSetDevice", "cuDeviceGet", "cudaStreamGetDevice_ptsz"} <= wanted
    library = ctypes.CDLL(str(LIBRARY))
    assert sorted(name for name in wanted if not hasattr(library, name)) == []
