"""TensorBoard as a WSGI application, with every log under $LOGDIR:

    LOGDIR=runs gunicorn --chdir examples --threads 8 --bind 127.0.0.1:6006 wsgi:application

Leave out `--preload`: the thread that follows the logs would not survive gunicorn's fork.
"""

import os

from tensorboard import assets, default, program
from tensorboard.backend.application import TensorBoardWSGIApp

from tb_multiformat import MultiformatDataProvider

logdir = os.environ["LOGDIR"]
board = program.TensorBoard(default.get_static_plugins())
board.configure(logdir=logdir)

application = TensorBoardWSGIApp(
    board.flags,
    board.plugin_loaders,
    data_provider=MultiformatDataProvider(logdir, max_points=1000).start(),
    assets_zip_provider=assets.get_default_assets_zip_provider(),
)
