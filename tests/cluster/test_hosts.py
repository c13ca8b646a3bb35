"""Training over ssh, on two hosts in network namespaces."""

import re
import signal

import pytest
from network import Network, what_is_missing
from projects import wait_for

from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.scaling import Study

pytestmark = [pytest.mark.external, pytest.mark.skipif(bool(what_is_missing()), reason=f"needs {what_is_missing()}")]
TRAIN = ("nmt", "stage", "train")


@pytest.fixture
def network(untrained, tmp_path):
    with Network(tmp_path / "network").up(hidden=untrained.root) as network:
        untrained.set(network.settings)
        yield network


def test_two_hosts_of_two_ranks_get_the_data_once_and_leave_nothing_running(untrained, network):
    untrained.set({"train.max_steps": 20, "cluster.horovod": {"timeline": True}})
    output = untrained.run(*network.inside("hub", "dvc", "repro", "train"))
    assert sorted(re.findall(r"Rank \d on \w+", output)) == ["Rank 0 on a", "Rank 1 on a", "Rank 2 on b", "Rank 3 on b"]
    assert output.count("has no tokenized data. Sending it.") == 2
    untrained.last_checkpoint().verify()
    assert untrained.json("reports/horovod/timeline.json")
    assert not network.processes("a") + network.processes("b") + untrained.processes()

    network.ssh("b", f"truncate -s 9 {network.folder}/disk/*/data/train.source.ids")
    untrained.set({"train.max_steps": 2, "cluster.hosts": "localhost:1,a:1,b:1"})
    output = untrained.run(*network.inside("hub", *TRAIN))
    assert re.findall("Host .* Sending it", output) == ["Host b has other tokenized data. Sending it"]


def test_a_run_on_four_ranks_outlives_rank_0s_host_and_goes_on_with_two(untrained, network):
    untrained.set({"cluster.silence_seconds": 10})
    with untrained.start(*network.inside("hub", *TRAIN)) as stage:
        wait_for(lambda: untrained.logged_step() >= 60)
        network.ip("hub", "link set to-a down")
        assert stage.wait(240) == 0, stage.output()
    assert re.search(r"(Rank \d on|Host) a (has been silent for 10 s|lost its ssh)", stage.output()), stage.output()
    assert re.search(r"Host a cannot be reached.*\n.*with 2 Horovod ranks. Resuming from step 50", stage.output())
    assert untrained.last_checkpoint().state().evaluations[-1].dev_bleu > 90
    assert len(untrained.last_checkpoint().history()) == 200
    wait_for(lambda: not network.processes("a") + network.processes("b"), 30)


def test_a_checkpoint_that_was_never_fetched_is_not_lost(untrained, network):
    untrained.set({"cluster.hosts": "a:1", "train.max_steps": 120})
    with untrained.start(*network.inside("hub", *TRAIN)) as stage:
        wait_for(lambda: untrained.logged_step() >= 10)
        stage.send_signal(signal.SIGSTOP)
        wait_for(lambda: "step-0000050" in network.ssh("a", f"ls -R {network.folder}/disk | grep -v partial"))
    wait_for(lambda: not network.processes("a"))
    assert not list(untrained.root.glob(".nmt/runs/*/step-*"))
    assert re.search("Resuming from step|already finished", untrained.run(*network.inside("hub", *TRAIN)))


def test_a_host_that_differs_or_is_unreachable_is_named_before_the_start(untrained, network):
    package = f"{network.folder}/disk/packages/tensorflow-2.0.dist-info"
    network.ssh("b", f"mkdir -p {package}; printf 'Name: tensorflow\\nVersion: 2.0\\n' > {package}/METADATA")
    output = untrained.run(*network.inside("hub", *TRAIN), fails=True)
    assert "Host b has tensorflow 2.0, but this machine has" in output
    network.ip("hub", "link set to-b down")
    output += untrained.run(*network.inside("hub", *TRAIN), fails=True)
    assert "Host b cannot be reached" in output
    assert "Training" not in output


def test_bytes_between_hosts_follow_the_rings_formula(untrained, network):
    untrained.run(
        *network.inside(
            "hub", "nmt", "scale", "--workers", "4", "--strategy", "horovod", "--models", "tiny", "--steps", "3"
        )
    )
    (run,) = (each for each in Study.load(untrained.root / "reports/scale/scale.json").measured if each.workers == 4)
    assert run.sent_bytes == pytest.approx(1.5 * run.gradient_bytes, rel=0.1)


def test_scale_measures_the_whole_transfer_though_training_overlaps_it(untrained, network):
    untrained.set({"cluster.hosts": "a:1,b:1"})
    network.limit(megabits=1000)
    scale = "nmt scale --workers 2 --strategy horovod --models tiny --steps 3 --batch-tokens 2048"
    untrained.run(*network.inside("hub", *scale.split()))
    (run,) = (each for each in Study.load(untrained.root / "reports/scale/scale.json").measured if each.workers == 2)
    assert run.transfer > 8 * run.gradient_bytes / 1e9


def test_the_report_blames_the_network_only_when_the_link_is_slow(untrained, network):
    untrained.set({"cluster.hosts": "a:1,b:1", "train.max_steps": 12, "train.batch_tokens": 8192})
    verdicts = []
    for seed, overlap in ((1, "auto"), (2, "auto"), (3, False)):
        untrained.set({"train.seed": seed, "cluster.overlap": overlap})
        untrained.run(*network.inside("hub", *TRAIN))
        untrained.run("nmt", "report")
        facts = Facts.load(untrained.root / "reports/report.json")
        verdicts.append(facts.verdicts["network_bottleneck"])
        if seed == 1:
            network.limit(megabits=2)  # 2 s for a gradient, which outweighs the computing on a slow machine too
    assert [verdict.answer for verdict in verdicts] == [False, True, True]
    assert ["at no more than" in verdict.evidence for verdict in verdicts] == [True, True, False]
    assert "far less than it states" in verdicts[1].advice
    figures = facts.step_figures
    assert figures.bytes_per_step * 8 / (figures.seconds["transfer"] / figures.steps) == pytest.approx(2e6, rel=0.35)


def test_a_parameter_server_trains_across_hosts_and_answers_only_on_their_link(untrained, network):
    untrained.set({"cluster.hosts": "a:1,b:1", "train.strategy": "parameter-server"})
    assert "set cluster.interface" in untrained.run(*network.inside("hub", *TRAIN), fails=True)
    untrained.set({"cluster.interface": "eth0"})
    with untrained.start(*network.inside("hub", *TRAIN)) as stage:
        wait_for(lambda: untrained.logged_step() >= 10 or stage.poll() is not None)
        listeners = [line for line in network.ssh("a", "ss -Hltnp").splitlines() if "python" in line]
        assert stage.wait(240) == 0, stage.output()
    assert len(listeners) == 3
    assert all("%eth0:" in line for line in listeners)
    assert untrained.last_checkpoint().state().evaluations[-1].dev_bleu > 90
    wait_for(lambda: not network.processes("a") + network.processes("b"), 30)


def test_directions_take_a_host_each(polyglot, tmp_path):
    with Network(tmp_path / "network").up(hidden=polyglot.root) as network:
        shorter = {f"directions.{name}.train.max_steps": 10 for name in ("en-de", "en-fr")}
        polyglot.set(network.settings | shorter | {"cluster.hosts": "a:1,b:1"})
        output = polyglot.run(*network.inside("hub", "dvc", "repro"))
    assert sorted(re.findall(r"(en-\w+): (Rank \d on \w+)", output)) == [
        ("en-de", "Rank 0 on a"),
        ("en-fr", "Rank 0 on b"),
    ]
