import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "lidstone",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("lidstone"), max_examples=400)
settings.load_profile("lidstone")  # for more examples: pytest --hypothesis-profile=thorough


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "LIDSTONE_DATA" not in os.environ:
        pytest.skip("set LIDSTONE_DATA to the folder of data sets")
    return Path(os.environ["LIDSTONE_DATA"]).resolve()
