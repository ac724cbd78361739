"""The built-in formats and layouts take the suite that plugin authors inherit."""

import shutil
from types import MappingProxyType

from openpyxl import Workbook
from scipy.io import savemat

from tb_multiformat.reading.registry import installed
from tb_multiformat.testing import FormatConformance, LayoutConformance
from tests.support.corpus import expected_runs, find_run, stage
from tests.support.logs import TESTDATA, read, save, write

FORMATS = {each.name: each for each in installed().formats}
LAYOUTS = {each.name: each for each in installed().layouts}


class Saved(FormatConformance):
    def write(self, path, columns):
        save(path, columns)


class TestCsv(Saved):
    format = FORMATS["csv"]


class TestJson(Saved):
    format = FORMATS["json"]


class TestJsonLines(Saved):
    format = FORMATS["jsonl"]


class TestHdf5(Saved):
    format = FORMATS["hdf5"]


class TestParquet(Saved):
    format = FORMATS["parquet"]


class TestNpy(Saved):
    format = FORMATS["npy"]


class TestNpz(Saved):
    format = FORMATS["numpy-zip"]


class TestPickle(Saved):
    format = FORMATS["pickle"]


class Recorded(LayoutConformance):
    case = ""

    def write(self, logdir):
        shutil.copytree(stage(self.case, logdir.parent), logdir, symlinks=True, dirs_exist_ok=True)
        runs, expected = read(logdir).runs, {}
        for want in expected_runs(self.case):
            lasts = {tag: float(points[-1][1]) for tag, points in want.get("scalars", {}).items()}
            expected[find_run(want, runs)] = want.get("hparams", {}) | lasts
        return expected


class TestCatBoost(Recorded):
    layout, case = LAYOUTS["catboost"], "tools/catboost-two-eval-sets"


class TestDvcLive(Recorded):
    layout, case = LAYOUTS["dvclive"], "tools/dvclive-basic"


class TestGuild(Recorded):
    layout, case = LAYOUTS["guild"], "tools/guild-stale-source"


class TestHuggingFace(Recorded):
    layout, case = LAYOUTS["huggingface"], "tools/hf-trainer"


class TestHydra(Recorded):
    layout, case = LAYOUTS["hydra"], "tools/hydra-multirun"


class TestKerasTuner(Recorded):
    layout, case = LAYOUTS["keras-tuner"], "tools/keras-tuner-grid"


class TestMlflowFiles(Recorded):
    layout, case = LAYOUTS["mlflow"], "tools/mlflow-filestore"


class TestMlflowDatabase(Recorded):
    layout, case = LAYOUTS["databases"], "tools/mlflow-sqlite"


class TestMMEngine(Recorded):
    layout, case = LAYOUTS["mmengine"], "tools/mmengine-epoch-based"


class TestOptuna(Recorded):
    layout, case = LAYOUTS["databases"], "tools/optuna-sqlite"


class TestPlain(Recorded):
    layout, case = LAYOUTS["plain"], "formats/lightning-sweep"


class TestRayTune(Recorded):
    layout, case = LAYOUTS["ray-tune"], "tools/raytune-grid"


class TestSacred(Recorded):
    layout, case = LAYOUTS["sacred"], "tools/sacred-basic"


class TestStableBaselines(Recorded):
    layout, case = LAYOUTS["stable-baselines3"], "tools/sb3-csv-monitor"


class TestTrackio(Recorded):
    layout, case = LAYOUTS["databases"], "tools/trackio-sqlite"


class TestWandB(Recorded):
    layout, case = LAYOUTS["wandb"], "tools/wandb-offline"


class TestClutter(LayoutConformance):
    layout = LAYOUTS["clutter"]

    def write(self, logdir):
        write(logdir, {"run/log.csv": "step,loss\n1,2\n", "env/pyvenv.cfg": ""})
        return {"run": {"loss": 2}}


class TestWorkbook(FormatConformance):
    format = FORMATS["workbook"]

    def write(self, path, columns):
        book = Workbook()
        for row in (columns, *zip(*columns.values(), strict=True)):
            book.active.append([*map(str, row)])  # As numbers, openpyxl would round them.
        book.save(path)


class TestMatlab(FormatConformance):
    format = FORMATS["matlab"]

    def write(self, path, columns):
        savemat(path, {name: list(cells) for name, cells in columns.items()})


class Offline(LayoutConformance):
    case, expected = "", None

    def write(self, logdir):
        shutil.copytree(TESTDATA / "containers" / self.case / "logs", logdir, dirs_exist_ok=True)
        return self.expected


class TestClearML(Offline):
    layout, case = LAYOUTS["clearml"], "clearml-offline"
    expected = MappingProxyType({"offline/baseline": {"loss/train": 0.3778}})


class TestComet(Offline):
    layout, case = LAYOUTS["comet"], "comet-offline-zip"
    expected = MappingProxyType({".cometml-runs/6f03de556": {"train_loss": 0.3905}})


class TestDownloads(Offline):
    layout, case = LAYOUTS["downloads"], "neptune-csv-download"
    expected = MappingProxyType({"SEG-14": {"train_loss": 0.3881}})


class TestSwanLab(Offline):
    layout, case = LAYOUTS["swanlab"], "swanlab-offline"
    expected = MappingProxyType({"swanlog/baseline": {"train/loss": 0.3873}})
