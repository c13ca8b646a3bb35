from types import SimpleNamespace

from nmt.pipeline.telemetry import meter


def test_gpu_use_is_averaged_over_the_steps_from_a_mock_of_nvml(monkeypatch):
    shares = iter([20, 60])
    answers = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetHandleByIndex": lambda index: index,
        "nvmlDeviceGetMemoryInfo": lambda gpu: SimpleNamespace(used=1000 * gpu),
        "nvmlDeviceGetUtilizationRates": lambda gpu: SimpleNamespace(gpu=next(shares)),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(meter.pynvml, name, answer)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    own = meter.Meter()
    assert own.read().gpu_share is None
    own.count()
    own.read()
    reading = own.read()
    assert (reading.gpu_share, reading.gpu_memory_bytes) == (0.4, 3000)
