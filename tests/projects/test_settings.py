import runpy

import pytest

import evalsite.settings
from evalsite.errors import InputError


@pytest.fixture
def read_settings(monkeypatch, tmp_path):
    def read(**environment):
        for name, value in {"EVALSITE_DATA": tmp_path, **environment}.items():
            monkeypatch.setenv(name, str(value))
        return runpy.run_path(evalsite.settings.__file__)

    return read


def test_a_data_folder_made_beforehand_becomes_private(read_settings, tmp_path):
    tmp_path.chmod(0o755)
    read_settings()
    assert tmp_path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SITE_URL", "eval.example.org"),
        ("SITE_URL", "https://example.org/eval"),
        ("STORAGE_URL", "gs://bucket/prefix"),
    ],
)
def test_an_address_that_cannot_work_is_refused(read_settings, name, value):
    with pytest.raises(InputError, match=name):
        read_settings(**{name: value})
