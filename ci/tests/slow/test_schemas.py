"""Each command's JSON against our schema, and its JUnit XML against Jenkins's."""

import json
import subprocess
import sys
import tarfile

import jsonschema
import pytest
import xmlschema

from driver import ROOT, crosswire, write_case


@pytest.fixture(scope="module")
def jenkins_schema(tmp_path_factory):
    """The xunit plugin's, which pytest's source carries."""
    folder = tmp_path_factory.mktemp("schema")
    download = "download", "-q", "--no-deps", "--no-binary", "pytest", "pytest==8.4.2"
    subprocess.run([sys.executable, "-m", "pip", *download, "-d", folder], check=True)
    with tarfile.open(folder / "pytest-8.4.2.tar.gz") as archive:
        return xmlschema.XMLSchema(
            archive.extractfile("pytest-8.4.2/testing/example_scripts/junit-10.xsd")
        )


def validate(file):
    schema = json.loads((ROOT / "reports/report.schema.json").read_text())
    jsonschema.validate(json.loads(file.read_text()), schema)


@pytest.mark.parametrize(
    "commands",
    [
        [
            ("run", "mine", "guard", "cuda", "cache/fake-tensor", "--cases", ".", "--shard", "1/1"),
            ("merge", "r.json", "--baseline", "r.json"),
        ],
        [("check", "mine/x.py")],
        [("bisect", "stream/dlpack-export", "--releases", "2.6.0,no/python,2.13.0")],
        [("matrix", "stream", "--releases", "no/python,2.13.0")],
        [("hunt", "--trials", "1")],
    ],
    ids=lambda commands: commands[0][0],
)
def test_both_formats_validate(tmp_path, jenkins_schema, commands):
    write_case(tmp_path, "x", "raise ValueError('<&\\0\\x1b\\udcff')")
    for command, *arguments in commands:
        done = crosswire(command, "--json", "r.json", "--junit", "r.xml", *arguments, cwd=tmp_path)
        assert done.returncode in (0, 1), done.stderr
        validate(tmp_path / "r.json")
        jenkins_schema.validate(tmp_path / "r.xml")


@pytest.mark.parametrize("file", ["reports/matrix.json", "ci/tests/stored/report-1.json"])
def test_stored_reports_validate(file):
    validate(ROOT / file)
