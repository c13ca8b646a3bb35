"""The parameters that say where training runs. They do not change what it computes, and rerun nothing."""

from typing import Annotated, Literal

from pydantic import Field

from nmt.system.settings import Section


class HorovodOptions(Section):
    """Horovod's own options. null leaves one to Horovod."""

    cycle_time_ms: Literal["auto"] | Annotated[float, Field(gt=0)] | None = "auto"
    """How often Horovod looks for work. `auto` is 0.3 on GPUs, and 3 on a CPU, which the looking slows."""
    timeline: bool = False
    """Write Horovod's timeline to reports/horovod."""

    def environment(self, logs: str, has_quick_steps: bool) -> dict[str, str]:
        usual_cycle = 0.3 if has_quick_steps else 3.0
        settings = {
            "CYCLE_TIME": usual_cycle if self.cycle_time_ms == "auto" else self.cycle_time_ms,
            "TIMELINE": f"{logs}/timeline.json" if self.timeline else None,
        }
        return {f"HOROVOD_{name}": str(value) for name, value in settings.items() if value is not None}


class Cluster(Section):
    workers: Literal["auto"] | Annotated[int, Field(ge=1)] = "auto"
    """Horovod ranks. `auto` is all of `hosts` or, without those, one for each GPU or core here."""
    hosts: str | None = None
    """Hosts and their ranks, as `a:2,b:2`, or the path of a hostfile. null is this machine, or Slurm's allocation."""
    ssh_options: list[str] = []
    """Arguments for ssh, such as `[-p, 2222]`."""
    python: str | None = None
    """The Python on the hosts that has nmt installed. null is the same path as here."""
    folder: str = "~/.cache/nmt"
    """Where other hosts keep their copy of the tokenized data."""
    interface: str | None = None
    """The interface between hosts. null is the one that leads to the launcher, but a parameter server needs a name."""
    restarts: int = Field(3, ge=0)
    """How often training restarts by itself after a rank has failed."""
    silence_seconds: float = Field(60, ge=5)
    """A rank that sends no heartbeat for this long has failed."""
    stall_seconds: float = Field(1800, ge=5)
    """Training has failed if it finishes no step or checkpoint for this long."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where every stage computes. `auto` takes the GPUs if they work."""
    shard_optimizer: Literal["auto"] | bool = "auto"
    """Each Horovod rank keeps and updates only its part of the optimizer's state. `auto` does so on one host's CPU."""
    overlap: Literal["auto"] | bool = "auto"
    """Sum each layer's gradient while the backward pass goes on. `auto` does so on the CPUs of several hosts."""
    horovod: HorovodOptions = HorovodOptions()

    def overlaps_on(self, hosts: int, has_gpus: bool) -> bool:
        """XLA cannot compile a pass that has Horovod's sums in it, and on a GPU that costs more than overlap hides."""
        return hosts > 1 and not has_gpus if self.overlap == "auto" else self.overlap
