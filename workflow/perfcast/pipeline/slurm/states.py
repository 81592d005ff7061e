"""What SLURM's job states and reasons mean for a workflow. They are listed in squeue(1) and on the pages "Job State
Codes" and "Job Reason Codes" of SLURM's manual."""

import re

SUCCEEDED = "COMPLETED"
# The controller shows a job that it requeues as COMPLETING and then PENDING, so PREEMPTED and NODE_FAIL are final.
FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
WAITING = {"PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
PAUSED = {"STOPPED", "SUSPENDED"}
MOVING = {"RUNNING", "COMPLETING", "CONFIGURING", "EXPEDITING", "POWER_UP_NODE", "REQUEUED", "REQUEUE_FED", "RESIZING"}
MOVING |= {"SIGNALING", "STAGE_OUT", "UPDATE_DB"}

ORDINARY_REASONS = {"None", "Priority", "Resources", "BeginTime", "Cleaning", "Prolog", "WaitingForScheduling"}

_IN_PROFILE = "in profiles/slurm/config.yaml"
# Limits per user, account or group are not here, because they clear as other jobs end. Nor is InvalidAccount: sbatch
# itself refuses a wrong account.
_FIXES = {
    r"PartitionTimeLimit|MaxWallDurationPerJob": (
        f"Lower the rule's runtime, or choose a slurm_partition or qos that allows it, {_IN_PROFILE}"
    ),
    r"Partition(NodeLimit|Config)|BadConstraints|MaxMemPerLimit|(QOS|Assoc)Max(?!Submit)\w*Per(Job|Node)|QOSMin": (
        "Fit the rule's runtime, memory, CPUs, GPUs, nodes and constraint to the site's limits, or choose another"
        f" slurm_partition or qos, {_IN_PROFILE}"
    ),
    r"InvalidQOS|(QOS|Account)NotAllowed|permitted.to.use.this.partition": (
        f"Choose a slurm_account, qos and slurm_partition that you may use together, {_IN_PROFILE}"
    ),
    r"DependencyNeverSatisfied|DependencyInvalid": "Remove the --dependency from the rule's slurm_extra",
    r"RESV_DEL_HOLD|Reservation(Deleted|Invalid)": f"Name another slurm-reservation, or none, {_IN_PROFILE}",
    r"failed.requeued.held|JobHoldMaxRequeue": "If this happens again, tell the site that its nodes can't start jobs",
    r"SPECIAL_EXIT": "The site holds jobs that end as this one did. Its log says what went wrong",
}


def fix_for(state: str, reason: str) -> str | None:
    """What the user can do about a job that will never start by itself. It is None for a job that may."""
    return next((fix for pattern, fix in _FIXES.items() if re.search(pattern, f"{state} {reason}")), None)
