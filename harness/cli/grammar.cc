#include "harness/cli/grammar.h"

#include "harness/base/errors.h"
#include "harness/cli/commands.h"
#include "harness/cli/flags.h"

namespace crosswire {
namespace {

void add_running_options(CLI::App& command, Options& options) {
  add_judging_options(command, options, "The limit for each case (default: its header's, or 300)");
  add_jobs(command, options);
  add_repeat(command, options);
  command.add_flag("--no-fork", options.run.no_fork,
                   "The slow reference: a fresh interpreter for each case, and no shared kernels");
  add_seed(command, options, "Seeds PyTorch and Python's hashes (default: 0)");
  add_reports(command, options);
}

void add_run_options(CLI::App& run, Options& options) {
  add_selection(run, options);
  add_environment_options(run, options);
  add_running_options(run, options);
  add_gate(run, options);
  run.add_flag("--faults", options.run.faults, "Check that each case catches its named faults");
  add_text(run, "--shard", "I/N", options.shard, "Run only this share of the cases, for `merge`");
  run.add_option_function<std::string>(
         "--rerun-failed", [&](const std::string& file) { options.rerun_failed = file; },
         "Run what failed in this JSON report, or in this folder's last run")
      ->type_name("[FILE]")
      ->expected(0, 1);
}

void add_check_options(CLI::App& check, Options& options) {
  add_environment_options(check, options);
  add_reports(check, options);
  add_gate(check, options);
  add_seed(check, options, "Seeds PyTorch and Python's hashes (default: they are left alone)");
  add_judging_options(check, options, "The limit for the script (default: its header's, or none)");
  check
      .add_option("--nodes", options.nodes, "Run it once for each node, each with its own devices")
      ->check(CLI::Range(1, kMaxNodes));
  CLI::Option* save = check.add_option("--save", options.save, "Save the script as a case")
                          ->type_name("ID")
                          ->check(not_empty());
  check.add_option("--cases", options.case_folders, "Where to save it (default: crosswire_cases)")
      ->type_name("DIR")
      ->expected(1)
      ->check(not_empty())
      ->needs(save);
  check.add_flag("--confirm,!--once", options.confirm,
                 "Run it again, to confirm a blamed cache or to try the saved case");
  check
      .add_flag("--shift", options.shift,
                "Run a one-GPU script again on device 1, to test its libraries")
      ->excludes(save)
      ->excludes("--nodes");
  check.footer("After the options: SCRIPT [ARG...], -m MODULE [ARG...] or -- COMMAND...\n\n" +
               check.get_footer());
}

void add_hunt_options(CLI::App& hunt, Options& options) {
  hunt.add_option("--seed", options.hunt.seed, "Chooses the programs (default: 0)")
      ->check(CLI::NonNegativeNumber);
  hunt.add_option("--trials", options.hunt.trials, "How many programs (default: 80)")
      ->check(CLI::Range(1, 1000000));
  hunt.add_option("--cases", options.case_folders, "Where to save them (default: crosswire_cases)")
      ->type_name("DIR")
      ->expected(1)
      ->check(not_empty());
  add_text(hunt, "--tables", "GLOB", options.hunt.tables,
           "Instead shift PyTorch's own samples to device 1, such as 'module/*'")
      ->excludes("--seed", "--trials", "--cases");
  add_environment_options(hunt, options);
  add_reports(hunt, options);
  add_judging_options(hunt, options, "The limit for each program (default: 300)");
  add_jobs(hunt, options);
}

void add_bisect_options(CLI::App& command, Options& options) {
  BisectOptions& bisect = options.bisect;
  command
      .add_option("SUBJECT", options.command,
                  "A case's id, or a script; put -- before one that has arguments")
      ->required();
  add_range(command, options);
  add_text(command, "--signature", "TEXT", bisect.signature,
           "Follow the failure whose error or finding has this text");
  command.add_flag("--restart", bisect.restart, "Forget the steps of an interrupted bisection");
  CLI::Option* step =
      command.add_flag("--step", bisect.step, "Judge one commit, for `git bisect run`");
  command.add_flag("--find-fix", bisect.find_fix, "A pass is the new behaviour")->needs(step);
  add_text(command, "--overlay", "CHECKOUT", bisect.overlay,
           "Lay its Python files over the PyTorch")
      ->needs(step);
  add_case_folders(command, options);
  add_environment_options(command, options);
  add_running_options(command, options);
  for (const char* flag : {"--torch", "--python"}) command.get_option(flag)->needs(step);
  for (const char* flag : {"--from", "--to", "--releases", "--builds", "--restart"})
    step->excludes(flag);
}

void add_matrix_options(CLI::App& matrix, Options& options) {
  add_selection(matrix, options);
  add_range(matrix, options);
  add_text(matrix, "--keep", "FILE", options.keep, "Keep this JSON matrix's other results");
  add_device_options(matrix, options);
  add_running_options(matrix, options);
  add_gate(matrix, options);
}

void add_merge_options(CLI::App& merge, Options& options) {
  merge.add_option("REPORT", options.command, "Each shard's JSON report")->required();
  add_reports(merge, options);
  add_gate(merge, options);
}

void add_list_options(CLI::App& list, Options& options) {
  add_selection(list, options);
  add_json(list, options);
  add_text(list, "--markdown", "FILE", options.markdown, "Write a catalogue too");
}

void add_doctor_options(CLI::App& doctor, Options& options) {
  add_environment_options(doctor, options);
  add_case_folders(doctor, options);
  add_text(doctor, "--resource-file", "FILE", options.resource_file, "Describe the GPUs for CTest");
}

void add_exec_options(CLI::App& exec, Options& options) {
  add_environment_options(exec, options);
  exec.add_option("COMMAND", options.command, "The command and its arguments, after --")
      ->required();
}

void add_prune_options(CLI::App& prune, Options& options) {
  CLI::Option* named = prune.add_option("RELEASE", options.patterns,
                                        "Those to remove (default: all but the default release)");
  prune.add_flag("--all", options.all, "The default release too")->excludes(named);
  prune.add_flag("--dry-run", options.dry_run, "Only show what would go");
}

int bisect_or_step(const Options& options) {
  return options.bisect.step ? bisect_step_command(options) : bisect_command(options);
}

}  // namespace

Handlers add_commands(CLI::App& app, Options& options) {
  Handlers handlers;
  const auto add = [&](CLI::App& parent, const char* name, const char* summary,
                       const std::string& example, int (*handler)(const Options&)) -> CLI::App& {
    CLI::App* command =
        parent.add_subcommand(name, summary)->footer("Example: crosswire " + example);
    handlers[command] = handler;
    return *command;
  };
  add_run_options(
      add(app, "run", "Run cases", "run cache --torch 2.6.0 --html report.html", run_command),
      options);
  add_check_options(add(app, "check", "Run any script, notebook or command, with the probes on",
                        "check --count 4 repro.py --epochs 1", check_command),
                    options);
  add_bisect_options(add(app, "bisect", "Find the release or commit that fixed or broke something",
                         "bisect cache/no-input-graph --from 2.6.0 --to 2.13.0", bisect_or_step),
                     options);
  add_matrix_options(add(app, "matrix", "Run cases on many releases",
                         "matrix guard --from 2.6.0 --html matrix.html", matrix_command),
                     options);
  add_merge_options(add(app, "merge", "Join the shards' reports",
                        "merge shard-*.json --junit report.xml", merge_command),
                    options);
  add_list_options(add(app, "list", "Show the cases", "list 'replica/*'", list_command), options);
  add_hunt_options(add(app, "hunt", "Search small programs for new bugs",
                       "hunt --seed 7 --trials 200", hunt_command),
                   options);
  add_doctor_options(add(app, "doctor", "Set up an environment and check that it works",
                         "doctor --python .venv/bin/python", doctor_command),
                     options);
  add_exec_options(add(app, "exec", "Run any command on the devices, with no probes",
                       "exec --count 4 -- python train.py", exec_command),
                   options);

  CLI::App& env =
      add(app, "env", "Show or free the space that releases take", "env list", env_list_command);
  env.require_subcommand(0, 1);
  add_json(add(env, "list", "Show each cached release", "env list", env_list_command), options);
  add_prune_options(
      add(env, "prune", "Remove cached releases", "env prune 2.3.1 2.6.0", env_prune_command),
      options);

  // These are for ourselves, our Python packages and the CMake helper. An empty group hides them.
  add_environment_options(*add(env, "prepare", "", "", env_prepare_command).group(""), options);
  add(env, "package", "", "", env_package_command)
      .group("")
      ->add_option("PYTHON", options.environment.python)
      ->required();
  add(env, "gpus", "", "", env_gpus_command).group("");
  add(app, "judge", "", "", judge_command)
      .group("")
      ->add_option("WORD", options.command)
      ->expected(5)
      ->required();
  return handlers;
}

}  // namespace crosswire
