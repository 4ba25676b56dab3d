import shutil

import pytest

from tests.report.browser import chromium


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened
