"""A GPU that torch has no kernels for. A stand-in for torch.cuda fails as CUDA does on one."""

import warnings

import pytest
import torch

from perfcast.errors import PerfcastError
from perfcast.forecast.device import choose_device
from perfcast.forecast.forecast import forecast
from perfcast.forecast.settings import ForecastSettings
from perfcast.system import machine

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be..."


def stand_in(monkeypatch, message):
    def start():  # torch calls this before it puts a tensor on a GPU
        warnings.warn("Found GPU0 Tesla K80 which is of compute capability (CC) 3.7.", stacklevel=1)
        raise torch.AcceleratorError(message)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)  # which optimizers ask
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla K80")
    monkeypatch.setattr(torch.cuda, "_lazy_init", start)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "usable_cpus", lambda: 1)  # so that every fit runs here, and sees the stand-in
    (tmp_path / "rates.csv").write_text("miss_rate\n" + "0.1\n0.01\n" * 50)

    def scores(device):
        steps = {"steps": 3}
        settings = ForecastSettings.parse({"device": device, "models": "lstm,wavenet", "lstm": steps, "wavenet": steps})
        return forecast([tmp_path / "rates.csv"], tmp_path / device, settings=settings)

    return scores


def test_auto_uses_the_cpu_and_says_why_once(run, monkeypatch, capsys, recwarn):
    on_cpu = run("cpu")
    stand_in(monkeypatch, NO_KERNELS)
    assert run("auto").equals(on_cpu)
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "nats a window" not in line]
    assert "training on the CPU" in line
    assert "no kernels for the GPU (Tesla K80)" in line
    assert not [warning for warning in recwarn if "K80" in str(warning.message)]


def test_cuda_is_refused_with_the_cause_and_the_fix(run, monkeypatch, tmp_path):
    stand_in(monkeypatch, NO_KERNELS)
    with pytest.raises(PerfcastError, match=r"no kernels for the GPU \(Tesla K80\): install .* set device to cpu"):
        run("cuda")
    assert [path.name for path in tmp_path.iterdir()] == ["rates.csv"]


def test_a_passing_fault_does_not_move_training_to_the_cpu(monkeypatch):
    stand_in(monkeypatch, "CUDA error: out of memory")
    with pytest.raises(RuntimeError, match="out of memory"):
        choose_device("auto")


def test_a_working_gpu_is_used_unless_the_cpu_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda count, device: torch.zeros(count))
    assert [choose_device(setting) for setting in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


def test_without_a_gpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (choose_device("auto"), capsys.readouterr().err) == ("cpu", "")
    with pytest.raises(PerfcastError, match="torch finds no GPU"):
        choose_device("cuda")
