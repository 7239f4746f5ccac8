import threading
from concurrent.futures import ThreadPoolExecutor

from saltinfra.core.once import computed_once


def test_a_thread_that_asks_meanwhile_gets_the_same_object():
    computing, asked = threading.Event(), threading.Event()

    class Session:
        @computed_once
        def client(self):
            if not computing.is_set():
                computing.set()
                asked.wait(0.2)  # without a lock, the second thread gets its answer within this time
            return object()

    session = Session()
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(lambda: session.client)
        computing.wait()
        second = session.client
        asked.set()
    assert first.result() is second
