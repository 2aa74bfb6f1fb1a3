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
        ("EVALSITE_PROXY", "proxy.example.org"),
        ("EMAIL_URL", "mail.example.org:587"),
        ("EMAIL_URL", "smtp+tls://user:pass/word@mail.example.org:587"),
    ],
)
def test_an_address_that_cannot_work_is_refused(read_settings, name, value):
    with pytest.raises(InputError, match=name):
        read_settings(**{name: value})


@pytest.mark.parametrize(("port", "mode"), [(587, "EMAIL_USE_TLS"), (465, "EMAIL_USE_SSL")])
def test_the_port_says_when_mail_is_encrypted(read_settings, port, mode):
    found = read_settings(EMAIL_URL=f"smtps://mail.example.org:{port}")
    assert [name for name in found if name.startswith("EMAIL_USE_")] == [mode]
