# /// script
# dependencies = ["torch", "expecttest", "torchvision"]
# ///
"""Runs PyTorch's own suite for its back ends, on NCCL and two ranks. Options are unittest's."""

import multiprocessing
import os
import unittest

os.environ |= {"BACKEND": "nccl", "WORLD_SIZE": "2"}
# The few that train ResNet-50 on large images would each use up five minutes of a CPU.
os.environ.setdefault("DISTRIBUTED_TESTS_DEFAULT_TIMEOUT", "60")

from torch.testing._internal.distributed import distributed_test as suite


class Nccl(suite.TestDistBackend, suite.DistributedTest._DistTestBase):
    def setUp(self):
        super().setUp()
        self._start_processes(with_environment)


def with_environment(target, args, **options):
    # A fork server saves each rank the import, but has the variables of the first test.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "torchvision"])
    return context.Process(target=enter, args=(dict(os.environ), target, *args), **options)


def enter(variables, target, *args, **kwargs):
    os.environ |= variables
    target(*args, **kwargs)


if __name__ == "__main__":
    unittest.main(verbosity=2)
