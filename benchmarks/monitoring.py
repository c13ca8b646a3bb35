"""What the report's monitoring costs, as a share of one core: python benchmarks/monitoring.py

The cost is far below the noise between two training runs, so its parts are timed by themselves.
"""

import tempfile
import timeit
from pathlib import Path

from harness import hardware

from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.telemetry.events import SECONDS_BETWEEN_HEARTBEATS, Event
from nmt.pipeline.telemetry.meter import Meter
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.telemetry.usage import SECONDS_BETWEEN_SAVES, Attempt, RankUsage, UsageWriter

STEPS_PER_SECOND = 20

if __name__ == "__main__":
    meter, record = Meter(), StepRecord(*[1.0] * len(StepRecord._fields))
    meter.serving = True  # the dearer case, which also counts its connections' bytes
    ranks = [RankUsage(rank=rank, role="rank", host="localhost") for rank in range(2)]
    with tempfile.TemporaryDirectory() as folder:
        usage_writer = UsageWriter(
            Path(folder), Attempt(started="", cluster=Cluster(), versions={}, first_step=1, ranks=ranks)
        )
        rates = {
            lambda: meter.count(record): STEPS_PER_SECOND,
            lambda: Event(kind="alive", reading=meter.read()).model_dump_json(): 1 / SECONDS_BETWEEN_HEARTBEATS,
            usage_writer.save: 1 / SECONDS_BETWEEN_SAVES,
        }
        share = sum(timeit.timeit(work, number=200) / 200 * rate for work, rate in rates.items())
    print(f"{hardware()}\nMonitoring takes {share:.2%} of one core, at {STEPS_PER_SECOND} steps a second.")
