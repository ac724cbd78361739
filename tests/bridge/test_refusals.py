"""An experiment that a deployment's provider refuses shows none of our runs."""

import pytest
from tensorboard import errors
from tensorboard.data import provider

from tb_multiformat import MultiformatDataProvider
from tests.support.events import PNG
from tests.support.logs import write

PLUGINS = ["scalars", "text", "hparams", "custom_scalars", "images"]
METHODS = [
    name for name in vars(provider.DataProvider) if name.startswith(("list_", "read_", "exp"))
]


class ScalarsOnly(provider.DataProvider):
    """It has only the methods that it must have."""

    refusal = None

    def list_runs(self, ctx=None, **request):
        if self.refusal:
            raise self.refusal(request["experiment_id"])
        return {}

    list_plugins = list_scalars = read_scalars = read_last_scalars = list_runs


def requests(data, method):
    if method == "read_blob":
        found = data.read_blob_sequences(experiment_id="secret", plugin_name="images", downsample=9)
        [points] = found["job"].values()
        return [{"blob_key": points[0].values[-1].blob_key}]
    if "hyperparameters" in method:
        return [{"experiment_ids": ["secret"]}]
    if method in ("experiment_metadata", "list_plugins", "list_runs"):
        return [{"experiment_id": "secret"}]
    return [{"experiment_id": "secret", "plugin_name": plugin} for plugin in PLUGINS]


@pytest.mark.parametrize("refusal", [errors.PermissionDeniedError, errors.NotFoundError])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_passes_a_refusal_on(logs, method, refusal):
    write(logs, {"job/metrics.csv": "step,loss\n1,0.9\n2,0.7\n", "job/config.yaml": "lr: 0.1\n"})
    (logs / "job" / "samples").mkdir()
    for epoch in (1, 2):
        (logs / "job" / "samples" / f"epoch_{epoch}.png").write_bytes(PNG)
    native = ScalarsOnly()
    with MultiformatDataProvider(logs, native) as data:
        for request in requests(data, method):
            if method == "read_hyperparameters":
                request |= {"filters": [], "sort": []}
            native.refusal = None
            getattr(data, method)(None, **request)
            native.refusal = refusal
            with pytest.raises(refusal, match="secret"):
                getattr(data, method)(None, **request)
