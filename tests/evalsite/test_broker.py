from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty

from kombu import Connection

from evalsite.services import broker_settings


def connect(home):
    (home / "queue").mkdir(exist_ok=True)
    url, transport, options = broker_settings("", home, "site")
    return Connection(url, transport=transport, transport_options=options)


def drain(home):
    taken = []
    with connect(home) as connection, suppress(Empty):
        queue = connection.SimpleQueue("default", no_ack=True)
        while True:
            taken.append(queue.get_nowait().payload)
    return taken


def test_each_message_reaches_one_worker_and_a_damaged_one_stops_none(tmp_path):
    with connect(tmp_path) as connection:
        queue = connection.SimpleQueue("default")
        for number in range(60):
            queue.put(number)
    (tmp_path / "queue" / "0.default.msg").touch()

    with ThreadPoolExecutor(3) as pool:
        shares = list(pool.map(drain, [tmp_path] * 3))
    assert sorted(number for share in shares for number in share) == list(range(60))
    assert [path.name for path in tmp_path.rglob("*")] == ["queue"]
