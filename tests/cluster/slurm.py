"""Run a command beside a real two-node SLURM, which lasts as long as the command does.

    python tests/cluster/slurm.py [--accounting] [--user] [--setting LINE]... COMMAND...

It needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2; accounting also needs slurmdbd,
mariadb-server-core and mariadb-client-core. All of it runs in namespaces of its own, with no network but loopback, and
the kernel ends every process in them with the command. The nodes are n1 and n2, with the features old and new.

Each --setting is one more line of slurm.conf, such as a partition. With --user the command and its jobs run as nobody,
with an empty home folder. They can write in the current folder only if `give_to_user` was called on it.
"""

import argparse
import os
import pwd
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

ACCOUNT = "research"
USER = "nobody"
CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = ("setpriv", "unshare", "ip", "mount", "hostname", "munge", "munged", "slurmctld", "slurmd", "sbatch")
# mariadb-install-db is a script, which runs the last two.
ACCOUNTING_PROGRAMS = ("slurmdbd", "sacctmgr", "mariadbd", "mariadb-install-db", "my_print_defaults", "resolveip")
HOME = Path("/run")  # a private one is mounted over it
UNSHARE = (
    "setpriv",
    "--pdeathsig=KILL",
    "unshare",
    "--net",
    "--uts",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)
CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
GresTypes=gpu
NodeName=DEFAULT CPUs={cpus} RealMemory=32000
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 Features=old
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 Features=new Gres=gpu:1
PartitionName=debug Nodes=ALL MaxTime=1 Default=YES State=INACTIVE
PartitionName=batch Nodes=ALL MaxTime=1-0
"""
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={home}/munge
AccountingStorageEnforce=associations
MinJobAge=30
"""
DATABASE = """
AuthInfo=socket={home}/munge
DbdHost=localhost
SlurmUser=root
PidFile={home}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
"""


def why_not(accounting=False):
    """Why the cluster can't start here, or None."""
    if missing := [name for name in PROGRAMS + ACCOUNTING_PROGRAMS * accounting if not shutil.which(name)]:
        return f"no SLURM to test on: {', '.join(missing)} not installed"
    if os.geteuid() or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return "the test's SLURM needs root, and leave to make namespaces"
    return None


def give_to_user(folder):
    """Lets the user of --user write in a folder that a test made. Call it again after root has added files."""
    subprocess.run(["chown", "--recursive", "--no-dereference", f"{USER}:", folder], check=True)


def open_paths_to(folders):
    """Python and pytest's folders may lie below one that only root can enter. In this mount namespace alone, an empty
    folder covers that one, and the given folders are mounted back in their places. Nothing else in it can be seen."""
    covered, kept = set(), {}
    for folder in sorted({form for path in map(Path, folders) for form in (path.absolute(), path.resolve())}):
        if closed := [parent for parent in folder.parents if not parent.stat().st_mode & stat.S_IXOTH]:
            covered.add(closed[-1])
            kept[folder] = HOME / f"kept/{len(kept)}"
            subprocess.run(["mount", "--mkdir", "--rbind", folder, kept[folder]], check=True)
    for folder in covered:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "cover", folder], check=True)
    for folder, copy in kept.items():
        subprocess.run(["mount", "--mkdir", "--rbind", copy, folder], check=True)


def as_user(command):
    folder, home, user = Path.cwd(), HOME / "home", pwd.getpwnam(USER)
    open_paths_to([folder, CHECKOUT, sys.prefix, sys.base_prefix])  # the last may be a link, as pyenv's can be
    os.chdir(folder)
    home.mkdir()
    give_to_user(home)
    settings = (f"HOME={home}", f"XDG_CACHE_HOME={home}/.cache", f"PERFCAST_MACHINE_LOCK={home}", "TMPDIR=/tmp")
    identity = (f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups")
    return ["setpriv", *identity, "env", f"USER={USER}", f"LOGNAME={USER}", *settings, *command]


def start(*command):
    with (HOME / "daemons.log").open("a") as log:
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def wait_for(*command, printing=""):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == 0 and printing in done.stdout:
            return
        time.sleep(0.2)
    log = (HOME / "daemons.log").read_text()
    sys.exit(f"{' '.join(map(str, command))} never worked: {done.stdout}{done.stderr}\n{log}")


def start_accounting():
    (HOME / "slurmdbd.conf").write_text(DATABASE.format(home=HOME))
    (HOME / "slurmdbd.conf").chmod(0o600)
    options = ("--no-defaults", f"--datadir={HOME}/database", "--user=root", "--innodb-log-file-size=8M")
    wait_for("mariadb-install-db", *options)
    start("mariadbd", *options, f"--socket={HOME}/sql", "--skip-grant-tables", "--bind-address=127.0.0.1")
    wait_for("test", "-S", HOME / "sql")
    start("slurmdbd", "-D")
    for entry in (["cluster", "test"], ["account", ACCOUNT], ["user", f"root,{USER}", f"account={ACCOUNT}"]):
        wait_for("sacctmgr", "--immediate", "add", *entry)


def inside(options):
    os.umask(0o022)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # SLURM asks for AI_ADDRCONFIG, under which no name resolves while the only address is 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "slurm", HOME], check=True)
    subprocess.run(["hostname", "localhost"], check=True)
    os.environ["SLURM_CONF"] = str(HOME / "slurm.conf")
    text = (CONFIG + ACCOUNTING * options.accounting).format(home=HOME, cpus=os.cpu_count())
    (HOME / "slurm.conf").write_text("\n".join([text, *options.setting, ""]))
    (HOME / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (HOME / "gres.conf").write_text("NodeName=n2 Name=gpu File=/dev/null\n")
    (HOME / "key").write_bytes(os.urandom(128))
    (HOME / "key").chmod(0o600)
    files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    start("munged", "--foreground", "--force", *(f"--{option}={HOME / name}" for option, name in files.items()))
    wait_for("munge", "--no-input", f"--socket={HOME}/munge")
    command = as_user(options.command) if options.user else options.command
    if options.accounting:
        start_accounting()
    start("slurmctld", "-D")
    for node in ("n1", "n2"):
        start("slurmd", "-D", "-N", node)
    wait_for("sinfo", "--noheader", "--format=%D:%T:", "--partition=batch", printing="2:idle:")
    first = subprocess.Popen(command).pid
    while (ended := os.wait())[0] != first:  # process 1 must reap every orphan
        pass
    return os.waitstatus_to_exitcode(ended[1])


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--accounting", action="store_true")
    parser.add_argument("--user", action="store_true")
    parser.add_argument("--setting", action="append", default=[], metavar="LINE")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    if os.getpid() == 1 and os.environ.pop("PERFCAST_IN_NAMESPACES", None):
        return inside(options)
    env = os.environ | {"PERFCAST_IN_NAMESPACES": "1"}
    return why_not(options.accounting) or subprocess.call([*UNSHARE, sys.executable, __file__, *arguments], env=env)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
