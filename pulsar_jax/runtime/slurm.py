"""What Slurm's variables say of a task's share of its node."""

import re
from collections.abc import Mapping

from pulsar_jax.errors import InputError

VARIABLES = ("SLURM_JOB_ID", "SLURM_STEP_NODELIST", "SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID")
EVERY_GPU = "all"


def own_gpus(environment: Mapping[str, str]) -> str:
    """Which of the GPUs that a task can see are its own, numbered from 0 and joined by commas."""
    tasks = _tasks_on_this_node(environment)
    is_bound = "SLURM_GPUS_PER_TASK" in environment or "gpu" in environment.get("SLURM_TRES_PER_TASK", "")
    if tasks == 1 or is_bound:
        return EVERY_GPU
    place = int(environment["SLURM_LOCALID"])
    visible = len(re.findall("[^,]+", environment.get("CUDA_VISIBLE_DEVICES", "")))
    if not visible:
        return str(place)
    if visible == 1:  # as under --gpu-bind=single
        return EVERY_GPU
    if visible % tasks:
        raise InputError(
            f"{tasks} tasks cannot share this node's {visible} GPUs evenly: give --gpus-per-task"
        )
    share = visible // tasks
    return ",".join(map(str, range(place * share, (place + 1) * share)))


def _tasks_on_this_node(environment: Mapping[str, str]) -> int:
    """Slurm writes 2(x3),1 for three nodes with two tasks each and a fourth with one."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", environment.get("SLURM_STEP_TASKS_PER_NODE", ""))
    by_node = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    return by_node[int(environment.get("SLURM_NODEID", 0))] if by_node else int(environment["SLURM_NTASKS"])
