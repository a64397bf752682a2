"""A user's own C++ cases: their verdicts, and the findings in the reference under its faults."""

import textwrap

import pytest

from driver import THIS_PYTHON, run, run_mine

SOURCES = {
    "passes": "TEST(Own, Passes) { EXPECT_EQ(1 + 1, 2); }",
    "fails": """
        TEST(Own, FailsFirst) { ADD_FAILURE() << "the first"; }
        TEST(Own, FailsNext) { ADD_FAILURE() << "the second"; }
        """,
    "throws": 'TEST(Own, Throws) { throw std::runtime_error("thrown text"); }',
    "skips": """
        TEST(Own, PassesBeforeASkip) { EXPECT_TRUE(true); }
        TEST(Own, Skips) { GTEST_SKIP() << "not today"; }
        """,
    "disabled": "TEST(Own, DISABLED_NeverRuns) {}",
    "crashes": "TEST(Own, Crashes) { std::abort(); }",
    "exits": "TEST(Own, Exits) { std::exit(0); }",
    "empty": "",
    "statics": """
        const pid_t made_in = getpid();
        const std::string made_with = std::getenv("TMPDIR");
        TEST(Own, MakesItsOwnStatics) {
          EXPECT_EQ(made_in, getpid());
          EXPECT_EQ(made_with, std::getenv("TMPDIR"));
        }
        """,
    "destructor": """
        struct Bomb { bool armed = false; ~Bomb() { if (armed) std::abort(); } } bomb;
        TEST(Own, CrashesAtExit) { bomb.armed = true; }
        """,
    "dies": """
        TEST(Own, StartsItselfAgain) {
          GTEST_FLAG_SET(death_test_style, "threadsafe");
          EXPECT_EXIT(std::_Exit(3), testing::ExitedWithCode(3), "");
        }
        """,
    "forked": """
        #include <filesystem>
        TEST(Own, IsForkedFromItsProgram) {
          const auto parent = "/proc/" + std::to_string(getppid()) + "/exe";
          EXPECT_TRUE(std::filesystem::equivalent(parent, "/proc/self/exe"));
        }
        """,
}


def write_cpp(folder, name, body, header=""):
    lines = ["/// script", "[tool.crosswire]", 'summary = "A test"', *header.splitlines(), "///"]
    path = folder / "mine" / f"{name}.cc"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"// {line}\n" for line in lines) + "#include <gtest/gtest.h>\n"
    path.write_text(text + textwrap.dedent(body).lstrip() + "\n")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    for name, body in SOURCES.items():
        write_cpp(folder, name, body)
    fault = 'faults = [{ name = "no-such", signature.message = "x" }]'
    write_cpp(folder, "faulted", "TEST(Own, HasAFault) { EXPECT_TRUE(true); }", fault)
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    return run_mine(folder)


@pytest.mark.parametrize(
    ("name", "verdict", "message"),
    [
        ("passes", "pass", ""),
        ("fails", "fail", "the first"),
        ("throws", "fail", "thrown text"),
        ("skips", "pass", ""),
        ("disabled", "skip", "is disabled"),
        ("crashes", "error", "signal 6"),
        ("exits", "error", "GTEST_SKIP"),
        ("empty", "error", "has no TEST"),
        ("statics", "pass", ""),
        ("destructor", "error", "signal 6"),
        ("dies", "pass", ""),
    ],
)
def test_verdict(outcome, name, verdict, message):
    assert outcome[name]["verdict"] == verdict
    assert message in (outcome[name]["message"] or "")


def test_no_fork_gives_the_same_verdicts_in_fresh_processes(folder, outcome):
    fresh = run_mine(folder, "--no-fork")
    assert (outcome["forked"]["verdict"], fresh["forked"]["verdict"]) == ("pass", "fail")
    for name in SOURCES.keys() - {"forked"}:
        for field in "verdict", "message", "location":
            assert outcome[name][field] == fresh[name][field]


def test_a_failure_has_its_line(outcome):
    assert outcome["fails"]["location"].endswith("fails.cc:6")


def test_an_unknown_fault_is_an_error_that_lists_the_real_ones(folder):
    result = run_mine(folder, "--faults")["faulted"]
    assert result["verdict"] == "error"
    assert "guard-ignores-index" in result["message"]


def test_a_source_that_does_not_compile_is_an_error_with_the_compilers_words(tmp_path):
    write_cpp(tmp_path, "typo", "int x = no_such_name;")
    result = run_mine(tmp_path)["typo"]
    assert result["verdict"] == "error"
    assert "no_such_name" in result["output"]


def test_faults_in_the_reference_are_named_as_pytorchs_are(tmp_path):
    cases = "reference/device-index-guard", "reference/no-input-graph", "reference/constant-graph"
    results = run(tmp_path, *cases, "--faults", *THIS_PYTHON).report["results"]
    causes = {result["fault"]: result["findings"][0] for result in results}

    guard = causes["guard-ignores-index"]
    assert (guard["kind"], guard["absent"]) == ("guard-missing", "the device index of input 0")
    key = causes["key-omits-current-device"]
    assert [key[fact] for fact in ("layer", "cache", "absent", "confirmed")] == [
        "reference",
        "executable",
        "the current device",
        True,
    ]
