"""Adding to a suite's log the failures that its tool has not printed, such as pytest's crashes."""

from collections.abc import Sequence

from manycell.model.log_places import LogIndex, format_failure_heading
from manycell.model.results import Test
from manycell.system.process.output import DEFAULT_LIMIT_BYTES, StreamExcerpt, shorten_middle

_ROOM_FOR_TEXTS = DEFAULT_LIMIT_BYTES // 8
_MAX_TEXT_LENGTH = 8000
_MIN_TEXT_LENGTH = 100


def log_untold_failures(log: StreamExcerpt, failed_tests: Sequence[Test]) -> None:
    """Append each failure that the log does not tell of, so that the page can open it there."""
    if not failed_tests:
        return
    # A full log loses a part of its middle to what is added, and with it some more failures.
    for _ in range(2):
        index = LogIndex(log.get_text().split("\n"))
        untold = [test for test in failed_tests if index.find_failure(test) is None]
        if not untold:
            return
        text_length = min(_ROOM_FOR_TEXTS // len(untold), _MAX_TEXT_LENGTH)
        log.add_line("")
        for test in untold:
            log.add_line(format_failure_heading(test))
            if text_length >= _MIN_TEXT_LENGTH:
                texts = dict.fromkeys([test.message, test.details, test.output])
                log.add_line(shorten_middle("\n".join(filter(None, texts)), text_length))
