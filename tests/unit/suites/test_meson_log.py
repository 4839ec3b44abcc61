import json
import random
import tracemalloc

from manycell.suites.meson_log import GrowingLogs


def make_line(name, stdout):
    entry = {"name": name, "stdout": stdout, "result": "OK", "duration": 1, "stderr": stdout}
    return json.dumps(entry).encode() + b"\n"


def test_entries_are_whole_wherever_the_file_ends_meanwhile(tmp_path):
    chance = random.Random(1)
    texts = ["".join(chance.choices('a\\"\né😀', k=20)) for _ in range(30)]
    data = b"".join(make_line(text, text) for text in texts)
    logs = GrowingLogs(tmp_path)
    entries = []
    with (tmp_path / "manycell.json").open("wb", buffering=0) as log:
        while log.tell() < len(data):
            log.write(data[log.tell() : log.tell() + chance.randint(1, 9)])
            entries += logs.read_new_entries()
    assert [(entry.name, entry.stdout) for entry in entries] == [(text, text) for text in texts]


def test_a_long_output_keeps_its_ends_and_is_never_in_memory(tmp_path):
    logs = GrowingLogs(tmp_path)
    lines = [make_line("a", "first" + "." * shift + 'é"' * 1_000_000 + "last") for shift in (0, 3)]
    (tmp_path / "manycell.json").write_bytes(b"".join(lines))
    tracemalloc.start()
    entries = logs.read_new_entries()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [(entry.stderr[:5], entry.stderr[-4:]) for entry in entries] == [("first", "last")] * 2
    assert peak < len(lines[0])
