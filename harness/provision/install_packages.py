"""Usage: install_packages.py FOLDER TORCH_VERSION REQUIREMENT...

Puts into FOLDER/site what this interpreter lacks of the requirements, and never another PyTorch.
pip's --target would ignore what is installed, so this goes through a virtual environment.
"""

import pathlib
import shutil
import subprocess
import sys
import sysconfig
import venv


def install(folder: pathlib.Path, torch_version: str, requirements: list[str]) -> int:
    venv.create(folder / "venv", system_site_packages=True, symlinks=True)
    (site,) = (folder / "venv/lib").glob("python*/site-packages")
    # If this is a virtual environment too, the new one would see only its base.
    parent = site / "parent.pth"
    parent.write_text(sysconfig.get_path("purelib") + "\n")
    # conda-forge's own record may have a version such as 2.3.1.post100, which no pin matches.
    record = site / f"torch-{torch_version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: torch\nVersion: {torch_version}\n"
    )
    pip = [str(folder / "venv/bin/python"), "-m", "pip", "--disable-pip-version-check"]
    options = ["--quiet", "--no-input", "--no-compile", "--prefer-binary"]
    # After the two dashes no requirement can be read as an option.
    command = [*pip, "install", *options, "--", f"torch=={torch_version}", *requirements]
    status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
    shutil.rmtree(record)
    parent.unlink()
    site.rename(folder / "site")
    return status


if __name__ == "__main__":
    sys.exit(install(pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
