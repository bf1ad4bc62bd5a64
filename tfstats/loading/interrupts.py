"""Hold Ctrl-C back from code that cannot stop halfway."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def held() -> Iterator[None]:
    """A Ctrl-C takes effect after the block, and never reaches a process started inside it."""
    handler, heard = signal.getsignal(signal.SIGINT), []
    try:
        with ExitStack() as undo:
            if callable(handler) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
                undo.callback(signal.signal, signal.SIGINT, handler)
            if sys.platform != "win32":  # a new process inherits the mask, but not the handler
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            yield
    finally:
        if heard and callable(handler):
            handler(signal.SIGINT, None)
