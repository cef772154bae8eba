import os
import subprocess
import sys

import pytest

from mogp.core.errors import InputError
from mogp.core.files import check_output, write_atomically

PRINT_TO_A_SMALL_DISK = """
import resource, signal
from mogp.core.stdout import checked_stdout
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
with checked_stdout():
    print("x" * {size}, end="")
"""


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (file := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    write_atomically(link, "new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomically(check_output(pipe), "new")
        assert reader.read() == "new"


def test_an_output_replaces_a_file_only_by_force_and_an_input_never(tmp_path):
    (file := tmp_path / "file").touch()
    (tmp_path / "alias").hardlink_to(file)
    with pytest.raises(InputError, match="--force"):
        check_output(file)
    assert check_output(file, force=True) == file
    with pytest.raises(InputError, match="is read by this command"):
        check_output(file, force=True, inputs=[tmp_path / "alias"])


@pytest.mark.parametrize(("size", "fails"), [(100, False), (101, True), (100_000, True)])
def test_output_that_does_not_fit_is_an_error(tmp_path, size, fails):
    command = [sys.executable, "-Bu", "-c", PRINT_TO_A_SMALL_DISK.format(size=size)]
    with (tmp_path / "out").open("w") as out:
        ended = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True, check=False)
    assert (tmp_path / "out").read_text() == "x" * 100
    assert bool(ended.returncode) == ("cannot write to standard output" in ended.stderr) == fails
