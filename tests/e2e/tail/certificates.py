"""Throwaway certificate authorities."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def _name(text):
    return x509.Name.from_rfc4514_string(f"CN={text}")


class Authority:
    """Its own certificate is the file `self.path`."""

    def __init__(self, folder, name):
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.path = self._sign(name, name, self._key, x509.BasicConstraints(True, None), days=1)

    def issue(self, stem, *, host="client", address=None, days=1):
        """Returns the files of a certificate and its key. Negative `days` make it expired."""
        key = ec.generate_private_key(ec.SECP256R1())
        key_path = self._folder / f"{stem}.key"
        key_path.write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        names = [x509.DNSName(host)]
        if address:
            names.append(x509.IPAddress(ipaddress.ip_address(address)))
        return self._sign(stem, host, key, x509.SubjectAlternativeName(names), days), key_path

    def _sign(self, stem, subject, key, extension, days):
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=_name(self._name),
            subject_name=_name(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=9),
            not_valid_after=now + datetime.timedelta(days=days),
        ).add_extension(extension, critical=False)
        path = self._folder / f"{stem}.pem"
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM))
        return path
