import signal

import pytest

from harness import Farm
from helm import Helm

# Under nohup or in the background these are ignored, which children inherit. Handlers they do not.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def farm(tmp_path):
    made = Farm(tmp_path)
    yield made
    made.kill_all()
    # The farm would survive a worker that a sanitizer has ended.
    for log in tmp_path.glob(".*.err"):
        text = log.read_text(errors="replace")
        assert "Sanitizer" not in text and "runtime error:" not in text, text


@pytest.fixture
def helm(farm):
    return Helm(farm)
