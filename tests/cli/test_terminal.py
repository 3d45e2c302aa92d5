"""What the tool prints when its output is a terminal."""

import os
import pty
import subprocess


def test_query_escapes_keys_for_a_terminal_and_not_for_a_pipe(tmp_path):
    tool, keys, saved = os.environ["SEGFILTER"], tmp_path / "keys", tmp_path / "keys.segf"
    keys.write_bytes(b"\x1b[2Jred\n")
    subprocess.check_output([tool, "build", keys, "-o", saved])
    query = [tool, "query", saved, "--from", keys]
    assert subprocess.check_output(query) == keys.read_bytes()

    screen, terminal = pty.openpty()
    subprocess.check_call(query, stdout=terminal)
    assert os.read(screen, 100) == b"\\u{1b}[2Jred\r\n"
    os.close(terminal)
    os.close(screen)
