import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import riffle

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("RIFFLE_COMMAND", str(Path(sys.executable).parent / "riffle"))
os.environ["RIFFLE_TUNING"] = "none"
os.environ.setdefault("RIFFLE_CACHE_DIR", str(ROOT / "build" / "kernel-cache"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=["cpu", "opencl", "cuda"])
def device(request):
    if request.param == "cuda" and "cuda:0" not in riffle.devices():
        pytest.skip("this machine has no CUDA device")
    return request.param


@pytest.fixture
def run(tmp_path):
    """Runs the riffle command in a fresh folder, and checks its exit status."""

    def call(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status == 2 else done.stdout

    return call
