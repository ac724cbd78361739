"""The layout of the plugin guide."""

from tb_multiformat.plugins import Claim, Folder, Layout, Log, Run, flatten_hparams


class Jobs(Layout):
    name = "jobs"

    def claim(self, folder: Folder) -> Claim | None:
        if not {"job.yaml", "curve.csv"} <= folder.files:
            return None
        run = Run(hparams=flatten_hparams(folder.mapping("job.yaml")), status="unknown")
        return Claim(logs=[Log("curve.csv")], runs=[run])
