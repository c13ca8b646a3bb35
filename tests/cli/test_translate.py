import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from projects import ENVIRONMENT, toy_pairs, wait_for

import nmt

SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"


@pytest.fixture(scope="module")
def command(trained, tmp_path_factory):
    copy = shutil.copytree(trained.root / "models/selected", tmp_path_factory.mktemp("elsewhere") / "model")
    return ["nmt", "translate", "--model", str(copy)]


def translate(command, content, *flags):
    return subprocess.run([*command, *flags], input=content, env=ENVIRONMENT, capture_output=True)


def test_every_line_in_gives_one_line_out(command):
    odd = SOURCE.replace(" ", "\u2028", 1).replace(" ", "\r", 1).replace(" ", "\x85", 1)
    done = translate(command, f"\n{SOURCE}\r\n  \n{odd}\n\n{SOURCE}".encode())
    assert done.stdout.decode() == f"\n{TARGET}\n\n{TARGET}\n\n{TARGET}\n"
    assert command[-1] in done.stderr.decode()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_marked_encodings_are_detected(command, encoding):
    assert translate(command, f"{SOURCE}\r\n".encode(encoding), "--beam", "1").stdout.decode() == f"{TARGET}\n"


def test_standard_input_is_decoded_as_a_file_is(command):
    text = "dog\nsee https://a.example/café\n"
    assert translate(command, text.encode("cp1252")).stdout == translate(command, text.encode()).stdout
    assert "café" in translate(command, text.encode("cp1252")).stdout.decode()


def test_damaged_text_is_refused_with_the_line(command):
    done = translate(command, "Bär\n".encode() + "café au lait\n".encode("cp1252"))
    assert done.returncode == 1
    assert "standard input:2: not valid utf-8" in done.stderr.decode()


def test_a_long_line_is_translated_to_its_end(command):
    sources, targets = zip(*toy_pairs(500, seed=3), strict=True)
    done = translate(command, " ".join(f"{source}." for source in sources).encode())
    assert done.stdout.count(b"\n") == 1
    assert nmt.score([done.stdout.decode()], [[" ".join(targets)]], "de").bleu > 70
    one_by_one = translate(command, "".join(f"{source}.\n" for source in sources).encode())
    assert done.stdout.split() == one_by_one.stdout.split()


@pytest.mark.integration
def test_input_is_streamed_in_constant_memory(command):
    block = "".join(f"{source}{' ' * 2000}\n" for source, _ in toy_pairs(20)).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "--beam", "1"], env=ENVIRONMENT, **pipes) as process:
        sizes = []
        for _ in range(1000):  # each block is answered before the next is sent
            process.stdin.write(block)
            process.stdin.flush()
            assert all(process.stdout.readline().strip() for _ in range(20))
            sizes.append(psutil.Process(process.pid).memory_info().rss)
    assert sizes[-1] - sizes[200] < 800 * len(block) / 3


def test_ctrl_c_ends_the_wait_for_input(command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    as_in_a_terminal = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=ENVIRONMENT, bufsize=0, **pipes, **as_in_a_terminal) as process:
        process.stdin.write(b"red dog\n")
        process.stdout.readline()
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_a_folder_without_a_model_is_refused(tmp_path):
    done = translate(["nmt", "translate", "--model", str(tmp_path)], b"")
    assert done.returncode == 1
    assert "holds no model" in done.stderr.decode()


def test_translating_loads_none_of_the_heavy_libraries(command):
    done = translate([sys.executable, "-X", "importtime", "-m", *command], b"dog\n")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.decode().splitlines()}
    assert "ctranslate2" in imported
    assert not imported & {"tensorflow", "horovod", "prefect", "dvc"}


def test_carriage_returns_alone_end_lines_too(command):
    assert translate(command, f"{SOURCE}\r\r{SOURCE}\r".encode()).stdout.decode() == f"{TARGET}\n\n{TARGET}\n"


@pytest.mark.parametrize("name", ["model.bin", "subwords.model", "shared_vocabulary.json"])
def test_a_damaged_or_empty_file_of_the_model_is_named(command, tmp_path, name):
    path = shutil.copytree(command[-1], tmp_path / "model") / name
    content = path.read_bytes()
    middle = len(content) // 2
    for damaged in (content[:middle] + bytes(4096) + content[middle + 4096 :], b""):
        path.write_bytes(damaged)
        with pytest.raises(nmt.NmtError, match=f"{name} is damaged"):
            nmt.Translator(path.parent)


@pytest.mark.parametrize(("line", "message"), [(None, "Line 2 is None"), ("a \ud83d", "Line 2 has a broken character")])
def test_what_is_no_text_is_refused(command, line, message):
    with pytest.raises(nmt.NmtError, match=message):
        nmt.Translator(command[-1]).translate(["dog", line])
