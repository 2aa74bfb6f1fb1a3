import ssl

import pytest
import trustme


class Certificates:
    """An authority of the tests' own, and its certificate for this machine's loopback."""

    def __init__(self, folder):
        authority = trustme.CA()
        issued = authority.issue_cert("localhost", "127.0.0.1")
        self.authority, self.server = folder / "authority.pem", folder / "server.pem"
        authority.cert_pem.write_to_path(self.authority)
        issued.private_key_and_cert_chain_pem.write_to_path(self.server)
        self.for_servers = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issued.configure_cert(self.for_servers)
        self.for_clients = ssl.create_default_context(cafile=self.authority)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)
