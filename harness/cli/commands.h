// Each command returns its exit code, or throws UsageError or Unusable.
#pragma once

#include "harness/cli/options.h"

namespace crosswire {

int run_command(const Options& options);
int check_command(const Options& options);
int judge_command(const Options& options);
int hunt_command(const Options& options);
int bisect_command(const Options& options);
int bisect_step_command(const Options& options);
int matrix_command(const Options& options);
int merge_command(const Options& options);
int env_list_command(const Options& options);
int env_prune_command(const Options& options);
int env_prepare_command(const Options& options);
int env_gpus_command(const Options& options);
int env_package_command(const Options& options);
int list_command(const Options& options);
int doctor_command(const Options& options);
int exec_command(const Options& options);

}  // namespace crosswire
