"""Real TLS clients, in front of HAProxy with the certificates that Octavia has read from Barbican."""

import ssl
from functools import partial

from sandbox.certificates import Issued
from sandbox.traffic import TlsConnection


def test_a_renewal_fails_no_request(octavia, shop, project, tmp_path):
    def tree(issued):
        certificates = {"shop": issued.entry, "blog": blog.entry, "staff": {"certificate": staff.pem}}
        listener = {"default_certificate": "shop", "sni_certificates": ["blog"]}
        listener |= {"client_ca_certificate": "staff", "client_authentication": "MANDATORY"}
        pools = {"web": shop.pool("a", "b")}
        return {"certificates": certificates} | shop.tree(pools, protocol="TERMINATED_HTTPS", **listener)

    def clients(name, shown, count, identity=tmp_path / "client.pem"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=root.pem)  # so the server has to send the intermediate
        if identity:
            context.load_cert_chain(identity)
        return shop.clients(
            connect=partial(TlsConnection, context=context, name=name, shown=shown), count=count
        )

    root, staff = Issued("Root"), Issued("Staff")
    middle, client = Issued("Middle", root), Issued("client.example", staff)
    old, new, blog = (Issued(f"{name}.example", middle) for name in ("shop", "shop", "blog"))
    (tmp_path / "client.pem").write_text(client.pem + client.key_pem)
    assert octavia.apply(tree(old))["errors"] == []
    shown, by_sni = [], []
    with clients("shop.example", shown, 10) as shoppers, clients("blog.example", by_sni, 1) as readers:
        assert set(shown) == {old.der}
        assert octavia.apply(tree(new))["errors"] == []
        shoppers.await_round()
    assert (shoppers.failed, readers.failed) == ([], [])
    assert (shown[-1], set(by_sni), len(project.secrets())) == (new.der, {blog.der}, 3)
    with clients("shop.example", [], 1, identity=None) as strangers:
        pass
    assert strangers.failed == strangers.answers != []
