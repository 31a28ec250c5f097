"""Background programs. Each leads a process group of its own, which is how it is ended."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import termios
import time

# Only turns a hang into a failure. No test depends on how long anything takes.
PATIENCE = int(os.environ.get("TFKEEP_TEST_PATIENCE", "600"))

# The variables that every program of the tests gets. Most of those programs are written in Go and are short-lived, so
# they are told to spend less time on collecting garbage.
COMMON_VARIABLES = {"GOGC": "400"} | {
    name: os.environ[name] for name in ("PATH", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS") if name in os.environ
}

_port_holders = []


def wait_until(condition, what, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)


def free_port():
    """Stays bound until the tests end, so the kernel gives it to nobody else while its server starts or is down.

    It refuses connections until a server listens there, which any that sets SO_REUSEADDR can.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _port_holders.append(holder)
    return holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def bare_environment(home):
    return COMMON_VARIABLES | {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}


def start_group(command, log, env, cwd=None):
    """Its output and errors are added to the file `log`."""
    with log.open("ab") as output:
        return subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )


def end_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def server(command, port, log, env):
    """Runs `command` for the length of the block, which starts once `port` accepts connections."""
    process = start_group(command, log, env)
    try:
        wait_until(lambda: process.poll() is not None or is_listening(port), command[0])
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        end_group(process)


class Job:
    """A running command. Its output and errors share one pipe, or a pseudo-terminal that controls it."""

    def __init__(self, command, cwd, env, terminal=False):
        self.output = ""
        if terminal:
            self._reader, theirs = os.openpty()
            termios.tcsetwinsize(theirs, (50, 200))
            command = ["setsid", "--ctty", *command]
        else:
            self._reader, theirs = os.pipe()
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=theirs if terminal else subprocess.PIPE,
            stdout=theirs,
            stderr=theirs,
            start_new_session=not terminal,
            preexec_fn=_restore_signals,
        )
        os.close(theirs)
        self.pid = self.process.pid

    def _read(self):
        """Takes in more output. False once every process that could write it has gone."""
        if self._reader is None:
            return False
        assert select.select([self._reader], [], [], PATIENCE)[0], f"no more output after:\n{self.output}"
        try:
            chunk = os.read(self._reader, 1 << 16)
        except OSError:  # A terminal's end of file.
            return False
        self.output += chunk.decode(errors="replace")
        return bool(chunk)

    def expect(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in self.output:
            assert time.monotonic() < deadline, f"gave up waiting for {text!r}:\n{self.output}"
            assert self._read(), f"ended without printing {text!r}:\n{self.output}"

    def type(self, text):
        os.write(self._reader, text.encode())

    def stop_reading(self):
        """Closes our end: a broken pipe, or a terminal that hangs up."""
        if self._reader is not None:
            os.close(self._reader)
            self._reader = None

    def finish(self):
        """Closes its input, and gives the exit code once the output has ended."""
        if self.process.stdin:
            self.process.stdin.close()
        deadline = time.monotonic() + PATIENCE
        while self._read():
            assert time.monotonic() < deadline, f"gave up waiting for the end:\n{self.output}"
        return self.process.wait(PATIENCE)

    def end(self):
        end_group(self.process)
        self.stop_reading()
        if self.process.stdin:
            self.process.stdin.close()


def _restore_signals():
    """A suite started in the background, or under nohup, would pass on the signals that it ignores."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
