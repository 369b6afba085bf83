import os
import shutil
import subprocess
import sys
from pathlib import Path

import drmst


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Files stand where the cache's folders would go, since permissions do not stop a superuser."""
    package = shutil.copytree(drmst.__path__[0], tmp_path / "drmst", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in Path(package).rglob("*.py")}:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    code = "import drmst; print(drmst.__file__, drmst.compare([1, 2, 4, 3, 5], [0] * 5).pvalue)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, **homes}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == f"{package / '__init__.py'} {drmst.compare([1, 2, 4, 3, 5], [0] * 5).pvalue}"
