"""Every kind of rating that release 0.1.0 could store opens with its status. All are made up."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.site import own_environment


def test_ratings_of_every_kind_are_moved(tmp_path):
    settings = {"EVALSITE_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "evalsite.settings"}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("old_ratings.py")],
        env=own_environment(settings),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "Live": [
            "e,d,,A01,,1,5,2.0,attention check,odd,,",
            "e,d,alpha,A01,r1-1,1,,2.0,after closing,odd,,",
            "e,d,Reference,A01,r1-1,1,,2.0,after closing,odd,,",
            "e,d,alpha,A01,r1-1,,5,0.0,after closing,odd,,",
            "e,d,alpha,A02,r1-1,2,5,2.0,rated,,,",
            "e,d,Reference,A02,r1-1,2,,2.0,rated,,,",
            "e,d,alpha,A03,r1-1,3,5,2.0,skipped,,,",
            "e,d,Reference,A03,r1-1,3,,2.0,skipped,,,",
            "e,d,,A03,,,,,skipped,,,",
        ],
        "Imported": [
            "e,d,alpha,(automatic),,1.5,,empty response,,,",
            "e,d,alpha,A02,x,2.5,,rated,,,",
            "e,d,alpha,,,3.5,,rated,,,",
        ],
        "counts": [[4, 3], [3, 1]],
        "factors": {"copy": "yes", "seed": "1", "note": "a b"},
    }
