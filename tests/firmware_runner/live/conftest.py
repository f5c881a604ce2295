import pytest

from kinegrove import export_bundle
from kinegrove.edge.bundle.models import Bundle


@pytest.fixture(scope="module")
def both(run_folder, detector_run, tmp_path_factory):
    return Bundle.load(export_bundle([run_folder, detector_run], tmp_path_factory.mktemp("both") / "model.kgb"))
