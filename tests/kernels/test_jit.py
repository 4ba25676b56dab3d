import errno
import gc
import os
import runpy
import subprocess
import sys
import tempfile

import numba
import pytest
from numba.core import caching

from fewfold.execution import messages
from fewfold.kernels.compiling import watching_compilation
from tests.tables import as_frame, planted

SOURCE = "from fewfold.kernels.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """A function that uses a kernel as a new process would, and says how often it was compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "source.py").write_text(SOURCE)

    def use():
        seen = []
        with watching_compilation(lambda: seen.append(1)):
            twice = runpy.run_path(str(tmp_path / "source.py"), run_name="runpy")["twice"]
            assert twice(21) == 42
        return len(seen)

    return use


def test_only_the_first_use_compiles_and_a_torn_cache_mends(compilations, tmp_path):
    assert [compilations(), compilations()] == [1, 0]
    for path in tmp_path.glob("__pycache__/*.nb?"):
        path.write_bytes(path.read_bytes()[:20])
    assert [compilations(), compilations()] == [1, 0]


def test_a_full_disk_does_not_fail_a_kernel(compilations, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert [compilations(), compilations()] == [1, 1]


def test_two_processes_that_compile_at_once_keep_their_code_apart(compilations, tmp_path):
    """Both read the empty index; the first's index is written last, and the second's code."""
    first, second = (
        runpy.run_path(str(tmp_path / "source.py"), run_name="runpy")["twice"] for _ in range(2)
    )
    files = first._cache._cache_file
    save_index, save_data, put_off = files._save_index, files._save_data, []
    files._save_index = put_off.append
    files._save_data = lambda *entry: (save_data(*entry), second(5), save_index(*put_off))
    assert first(10.25) == 20.5
    later = runpy.run_path(str(tmp_path / "source.py"), run_name="runpy")["twice"]
    assert (later(10.25), later(5)) == (20.5, 10)
    assert [signature[0].name for signature in later.stats.cache_hits] == ["float64"]


@pytest.mark.skipif(sys.platform == "win32", reason="each user has a temporary folder there")
@pytest.mark.parametrize(("mode", "expected"), [(0o700, [1, 0]), (0o777, [1, 1])])
def test_an_unwritable_install_and_home_use_a_private_folder(
    compilations, tmp_path, monkeypatch, mode, expected
):
    # A file where a folder should be stops even root.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (private := tmp_path / f"fewfold-kernels-{os.getuid()}").mkdir()
    private.chmod(mode)
    assert [compilations(), compilations()] == expected


def test_compilation_is_announced_once(compilations, capsys, tmp_path):
    messages._announce_compilation.cache_clear()
    with messages.announcing_compilation(quiet=False):
        compilations()
        (tmp_path / "source.py").write_text(SOURCE + "# edited\n")
        assert compilations() == 1
    assert capsys.readouterr().err.count("Compiling") == 1


def test_compiling_leaves_garbage_collection_on(compilations):
    assert compilations() == 1
    assert gc.isenabled()


SUMS = """
import numpy as np
from fewfold.kernels.jit import kernel

@kernel
def {name}(x):
    total = 0.0
    for _ in range(int(x[0])):
{loops}
    return total

@kernel
def outer(x):
    return {name}(x) + {name}(x[1:])

x = np.random.default_rng(0).uniform(1, 2, (200, 103))
print([outer(row).hex() for row in x])
"""
LOOP = """
        for i in range(len(x)):
            total += x[i] * x[i] * {0}.1 - x[i] / {0}.3 + total * 1e-3
        for i in range(len(x)):
            total += x[i] * {0}.7
"""


@pytest.mark.parametrize("name", ["_inner", "inner"])
def test_a_cached_kernel_rounds_as_the_newly_compiled_one_did(name, tmp_path):
    """The callee is too long to be inlined, and its sums can be reordered."""
    script = tmp_path / "sums.py"
    script.write_text(SUMS.format(name=name, loops="".join(map(LOOP.format, range(1, 5)))))
    first, second = (subprocess.check_output([sys.executable, script]) for _ in range(2))
    assert first == second


RENAMED = """
import re
import sys
from importlib.machinery import SourceFileLoader

usual, renamed = SourceFileLoader.get_code, set()

def get_code(loader, module):
    if module.startswith("numba.") and re.search(sys.argv[1], source := loader.get_source(module)):
        renamed.update(re.findall(sys.argv[1], source))
        return compile(re.sub(sys.argv[1], r"\\g<0>2", source), loader.path, "exec")
    return usual(loader, module)

SourceFileLoader.get_code = get_code
from fewfold.cli import app

app(["check", sys.argv[2], "--target", "y"], standalone_mode=False)
print(len(renamed), "renamed")
"""


def test_check_works_on_a_numba_whose_private_names_have_changed(tmp_path):
    names = "_final_module|_shared_module|_data_name"
    as_frame(*planted(30, 3)).to_csv(tmp_path / "table.csv", index=False)
    printed = subprocess.check_output(
        [sys.executable, "-c", RENAMED, rf"\b(?:{names})\b", tmp_path / "table.csv"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        text=True,
    )
    assert "3 numeric" in printed and printed.endswith("3 renamed\n")


def test_cached_code_runs_without_the_compiler_being_set_up(tmp_path):
    (script := tmp_path / "source.py").write_text(
        "import sys\nimport numpy as np\nfrom fewfold.kernels.jit import kernel\n"
        "@kernel\ndef squares(n):\n    out = np.empty(n)\n    for i in range(n):\n"
        "        out[i] = i * i\n    return out\n"
        "print(squares(4).sum(), 'numba.np.polynomial' in sys.modules)\n"
    )
    first, second = (subprocess.check_output([sys.executable, script], text=True) for _ in range(2))
    assert (first.split(), second.split()) == (["14.0", "True"], ["14.0", "False"])
