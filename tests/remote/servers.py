"""File servers on loopback, over a local folder. Each can be told to fail to list a folder."""

import contextlib
import http.server
import os
import socket
import threading
from dataclasses import dataclass, field
from functools import partial

import paramiko
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import DTPHandler, FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer


@dataclass
class Server:
    url: str = ""
    failing: set = field(default_factory=set)
    """Names of folders."""
    listed: list = field(default_factory=list)
    sent: int = 0
    """Bytes of files, by FTP or SFTP."""

    def fails_to_list(self, path):
        self.listed.append(name := os.path.basename(path.rstrip("/")))
        return name in self.failing


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


@contextlib.contextmanager
def serve_http(folder):
    """The standard library's, which answers a request for a range with the whole file."""
    state = Server()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def list_directory(self, path):
            if state.fails_to_list(path):
                return self.send_error(503)
            return super().list_directory(path)

        def log_message(self, *_):
            pass

    handler = partial(Handler, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        in_background(server.serve_forever, 0.02)
        state.url = f"http://127.0.0.1:{server.server_port}/{folder.name}"
        yield state
        server.shutdown()


@contextlib.contextmanager
def serve_ftp(folder):
    state, stop = Server(), threading.Event()

    class Transfer(DTPHandler):
        def send(self, data):
            # Loopback would take megabytes that the client has not asked for.
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 64 << 10)
            state.sent += (count := super().send(data))
            return count

    class Handler(FTPHandler):
        authorizer, dtp_handler, use_sendfile = DummyAuthorizer(), Transfer, False

        def ftp_MLSD(self, path):  # noqa: N802
            if state.fails_to_list(path):
                return self.respond("450 Try again later.")
            return super().ftp_MLSD(path)

    Handler.authorizer.add_anonymous(str(folder.parent))
    server = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop())

    def run():
        while not stop.is_set():
            server.ioloop.loop(timeout=0.02, blocking=False)
        server.close_all()

    state.url = f"ftp://127.0.0.1:{server.address[1]}/{folder.name}"
    thread = in_background(run)
    yield state
    stop.set()
    thread.join()


class Login(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, channel):
        return paramiko.OPEN_SUCCEEDED


@contextlib.contextmanager
def serve_sftp(folder):
    """To fail, it hangs up."""
    state, transports, key = Server(), [], paramiko.ECDSAKey.generate()

    class Handle(paramiko.SFTPHandle):
        def read(self, offset, length):
            state.sent += len(data := super().read(offset, length))
            return data

        def stat(self):
            return paramiko.SFTPAttributes.from_stat(os.fstat(self.readfile.fileno()))

    class Files(paramiko.SFTPServerInterface):
        def list_folder(self, path):
            if state.fails_to_list(path):
                transports[-1].close()
            describe = paramiko.SFTPAttributes.from_stat
            return [describe(os.lstat(f"{path}/{name}"), name) for name in os.listdir(path)]

        def stat(self, path):
            if not os.path.exists(path):
                return paramiko.SFTP_NO_SUCH_FILE
            return paramiko.SFTPAttributes.from_stat(os.stat(path))

        def open(self, path, flags, attributes):
            handle = Handle(flags)
            handle.readfile = open(path, "rb")  # noqa: SIM115 - the handle closes it
            return handle

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                transports.append(transport := paramiko.Transport(listener.accept()[0]))
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                transport.start_server(server=Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(accept, listener)
        state.url = f"sftp://test:test@127.0.0.1:{listener.getsockname()[1]}{folder}"
        yield state
        listener.shutdown(socket.SHUT_RDWR)
    for transport in transports:
        transport.close()
