"""Takes each wait in turn out of FSDP2's training steps, and looks for the race."""

import json
import re

from driver import run_mine, write_case

TRAINING = """
import json, linecache, os, sys, torch
from torch import cuda, distributed as dist, nn
from torch.distributed import fsdp

met = {}

def removable(original):
    def wait(*args):
        frame = sys._getframe(1)
        if "_fully_shard" in frame.f_code.co_filename:
            place = f"{frame.f_code.co_name}:{frame.f_lineno}"
            met[place] = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
            if place == REMOVED:
                return None
        return original(*args)
    return wait

cuda.Stream.wait_event = removable(cuda.Stream.wait_event)
cuda.Stream.wait_stream = removable(cuda.Stream.wait_stream)
cuda.Event.synchronize = removable(cuda.Event.synchronize)

cuda.set_device(int(os.environ["RANK"]))
dist.init_process_group("nccl")
for policy in fsdp.OffloadPolicy(), fsdp.CPUOffloadPolicy():
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(4))).cuda()
    for part in *model[1:], model:
        fsdp.fully_shard(part, offload_policy=policy)
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    for passes in 1, 2, 1:
        optimiser.zero_grad()
        for _ in range(passes):
            model(torch.ones(2, 8, device="cuda")).sum().backward()
        optimiser.step()
print("waits:", json.dumps(met), flush=True)
dist.destroy_process_group()
"""
# What these wait for is awaited elsewhere too, so that removing one loses no order. The all-gather
# stream waits for the copy-in stream, which has made the same wait, and the end of a backward pass
# has just waited for what follows the last reduce-scatter.
IMPLIED = r"all_gather_stream\.wait_(event\(.*event|stream\(current)|^_root_post_backward_final"


def test_each_removal_that_loses_an_order_is_a_race(tmp_path):
    write_case(tmp_path, "whole", "REMOVED = None" + TRAINING, "ranks = 2")
    whole = run_mine(tmp_path)["whole"]
    assert whole["verdict"] == "pass", whole["message"]
    places = json.loads(re.search(r"waits: ({.*?})", whole["output"])[1])
    for number, place in enumerate(places):
        write_case(tmp_path, f"without{number}", f"REMOVED = {place!r}" + TRAINING, "ranks = 2")
    outcome = run_mine(tmp_path)
    races = {
        place: any(one["kind"] == "stream-race" for one in outcome.findings(f"without{number}"))
        for number, place in enumerate(places)
    }
    assert races == {
        place: not re.search(IMPLIED, f"{place} {line}") for place, line in places.items()
    }
    assert sum(races.values()) >= 8
