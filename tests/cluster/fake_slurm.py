"""Stands in for the SLURM command that its first argument names, and plays the stories in stories.json.

A rule's story has `squeue`, the "STATE|partitions|priority|reason" of its first job at each poll, with "" for a job
that isn't listed. The last one repeats. It may have `sacct`, the state on record, and `run`, to really run the job.
A rule's second job completes at once. Each cluster numbers its jobs from 1, and the one named flaky is down at first.
"""

import fcntl
import json
import os
import subprocess
import sys
import time
from pathlib import Path

PARTITIONS = {
    "": "short|30:00\nmain*|4:00:00\nlong|2-00:00:00\nendless|infinite",
    "far": "main*|10:00",
    "flaky": "main*|infinite",
}


def option(name, default=""):
    words = [part for word in sys.argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return words[words.index(name) + 1] if name in words else default


def main(command, site):
    cluster = option("--clusters")
    jobs = [job for job in site["jobs"] if job["cluster"] == cluster]
    if command == "sbatch":
        rule = option("--comment").removeprefix("rule_")
        story = json.loads(Path("stories.json").read_text())[rule]
        if any(job["rule"] == rule for job in jobs):
            story = {"squeue": ["COMPLETED|main|1|None"]}
        if story.get("run"):
            subprocess.run(["sh"], stdout=subprocess.DEVNULL)
        else:
            Path(f"{rule}.done").touch()
        job_id = str(len(jobs) + 1)
        site["jobs"].append({**story, "rule": rule, "cluster": cluster, "id": job_id, "sbatch": sys.argv[2:]})
        print(f"{job_id};{cluster}" if cluster else job_id)
    elif command == "squeue":
        if cluster == "flaky" and time.time() < site.setdefault("up_at", time.time() + 6):
            return "slurm_load_jobs error: Unable to contact slurm controller (connect failure)"
        if cluster:
            print(f"CLUSTER: {cluster}")
        for job in jobs:
            line = job["squeue"].pop(0) if len(job["squeue"]) > 1 else job["squeue"][0]
            if line and "SQUEUE_PARTITION" not in os.environ:
                print(f"{job['id']}|{line}")
    elif command == "sacct":
        for job in jobs:
            if job["id"] == option("--jobs") and "sacct" in job:
                print(f"{job['id']}|{job['sacct']}")
                return None
        return "Slurm accounting storage is disabled"
    elif command == "scancel":
        (job,) = (job for job in jobs if job["id"] in sys.argv)
        job["scancels"] = job.get("scancels", 0) + 1
        if job["scancels"] <= job.get("failing_scancels", 0) or not job["squeue"][0]:
            return "scancel: error: Kill job error"
    elif command == "sinfo":
        print("PARTITION\nmain*" if "-o" in sys.argv else PARTITIONS[cluster])
    return None


if __name__ == "__main__":
    with Path("site.json").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        site = json.loads(file.read() or '{"jobs": []}')
        error = main(sys.argv[1], site)
        file.truncate(0)
        json.dump(site, file)
    sys.exit(error)
