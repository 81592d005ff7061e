"""The library reads a CPU quota by the same rule as the rest of perfcast. The control groups are made up."""

from pathlib import Path

import pytest

from perfcast.system import machine

REDIRECTED = """
FILE *fopen(const char *path, const char *mode) {
    char moved[4096];
    int is_moved = strcmp(path, "/proc/self/cgroup") == 0 || strncmp(path, "/sys/fs/cgroup", 14) == 0;
    snprintf(moved, sizeof moved, "%s%s", is_moved ? getenv("MADE_UP_ROOT") : "", path);
    return ((typeof(&fopen))dlsym(RTLD_NEXT, "fopen"))(moved, mode);
}
FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }
int main() { every_algorithm(); printf("%d", threads()); }
"""
V2, V1 = "0::/outer/inner\n", "5:memory:/other\n4:cpu,cpuacct:/outer/inner\n1:name=systemd:/\n0::/\n"


def v2(group, quota):
    return {f"{group}/cpu.max": f"{quota} 100000\n"}


def v1(group, quota, period=100000):
    folder = f"cpu,cpuacct/{group}"
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": f"{period}\n"}


TREES = {
    "no files": (V2, {}, 2),
    "v2 unlimited": (V2, v2("outer/inner", "max"), 2),
    "v2 root": ("0::/\n", v2(".", 100000), 1),
    "v2 own group": (V2, v2("outer/inner", 100000), 1),
    "v2 tighter parent": (V2, v2("outer/inner", 400000) | v2("outer", 100000), 1),
    "v2 looser parent": (V2, v2("outer/inner", 50000) | v2("outer", 400000), 1),
    "v2 rounds down": (V2, v2("outer", 199000), 1),
    "v2 two": (V2, v2("outer", 200000), 2),
    "v2 sibling": (V2, v2("outer/other", 100000), 2),
    "v2 odd name": ("0::/a b:c\n", v2("a b:c", 100000), 1),
    "v1 unlimited": (V1, v1("outer/inner", -1), 2),
    "v1 own group": (V1, v1("outer/inner", 100000), 1),
    "v1 parent": (V1, v1("outer/inner", -1) | v1("outer", 100000), 1),
    "v1 container's root": (V1, v1(".", 100000), 1),
    "v1 short period": (V1, v1("outer", 100000, 50000), 2),
}


@pytest.fixture(scope="module")
def counting(program):
    return program(REDIRECTED, "-rdynamic")


@pytest.mark.usefixtures("two_cpus")
@pytest.mark.parametrize("tree", TREES)
def test_the_tightest_quota_bounds_the_threads(preloaded, counting, tmp_path, monkeypatch, tree):
    groups, files, threads = TREES[tree]
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def moved(first, *others):
        return Path(f"{tmp_path}{first}" if first.startswith("/") else first, *others)

    monkeypatch.setattr(machine, "Path", moved)
    assert min(machine.usable_cpus(), 2) == threads
    assert preloaded(counting, MADE_UP_ROOT=str(tmp_path)).stdout == str(threads)
