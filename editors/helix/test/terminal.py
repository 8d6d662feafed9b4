"""Runs a program on a pseudo-terminal, and understands as much of its output as Helix needs."""

import codecs
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time

ROWS, COLUMNS = 60, 160
TIMEOUT_SECONDS = 60

OUTPUT = re.compile(
    r"\x1b\[(?P<arguments>[0-?]*)[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P].*?(?:\x07|\x1b\\)"
    r"|\x1b[^\[\]P]"
    r"|(?P<character>[^\x1b])",
    re.DOTALL,
)


class Terminal:
    def __init__(self, command, folder, environment):
        self.process, self.device = pty.fork()
        if self.process == 0:
            try:
                fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
                os.chdir(folder)
                os.execvpe(command[0], command, environment)
            finally:
                os._exit(127)
        self.decoder = codecs.getincrementaldecoder("utf-8")()
        self.unread = ""
        self.cells = {}
        self.row = self.column = 0
        self.foreground = None

    def close(self):
        os.killpg(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)
        os.close(self.device)

    def press(self, keys):
        os.write(self.device, keys.encode())

    def lines(self):
        return [
            "".join(self.cells.get((row, column), " ")[0] for column in range(COLUMNS))
            for row in range(ROWS)
        ]

    def shows(self, text):
        return any(text in line for line in self.lines())

    def colour(self, text):
        """The foreground where `text` first starts, as `#rrggbb`."""
        for row, line in enumerate(self.lines()):
            if text in line:
                return self.cells[row, line.index(text)][1]
        return None

    def wait_until(self, condition, description):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                screen = "\n".join(line.rstrip() for line in self.lines())
                raise AssertionError(f"expected {description} on this screen:\n{screen}")
            if select.select([self.device], [], [], 0.05)[0]:
                self._read()

    def wait_for(self, text):
        self.wait_until(lambda: self.shows(text), repr(text))

    def _read(self):
        self.unread += self.decoder.decode(os.read(self.device, 1 << 16))
        position = 0
        while match := OUTPUT.match(self.unread, position):
            position = match.end()
            if match["command"]:
                self._obey(match["command"], match["arguments"])
            elif match["character"] and match["character"] >= " ":
                self.cells[self.row, self.column] = (
                    match["character"],
                    self.foreground,
                )
                self.column += 1
        self.unread = self.unread[position:]

    def _obey(self, command, arguments):
        if command == "H":
            self.row, self.column = (int(it) - 1 for it in (arguments or "1;1").split(";"))
        elif command == "J":
            self.cells.clear()
        elif command == "c":
            # Helix draws nothing until the terminal has said what it is.
            self.press("\x1b[?62c")
        elif command == "m" and arguments.startswith("38;2;"):
            self.foreground = "#" + bytes(map(int, arguments.split(";")[2:5])).hex()
        elif command == "m" and arguments.split(";")[0] in ("", "0", "38", "39"):
            self.foreground = None
